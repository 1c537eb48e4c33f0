"""From a picture to its numbers: load, straighten, find ink, lay out, recognise, write."""
