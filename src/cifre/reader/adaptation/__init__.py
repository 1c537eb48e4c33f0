"""Teach the line recogniser a handwriting."""

from cifre.reader.adaptation.course import FEWEST_EXAMPLES, Adaptation, adapt

__all__ = ["FEWEST_EXAMPLES", "Adaptation", "adapt"]
