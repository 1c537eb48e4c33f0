"""How the shipped line recogniser is made. Run `python -m training DATA`."""
