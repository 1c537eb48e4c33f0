"""From the crop of one number to its text, confidence and status."""
