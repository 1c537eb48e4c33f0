"""Runs arithmetic: vector kernels, strung into flat programs that compiled code steps through on all cores."""
