"""Runs arithmetic: vector kernels, strung into flat programs that compiled code runs on all cores."""
