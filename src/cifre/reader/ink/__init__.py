"""From a photo to marks of ink on a straight sheet, with its rules traced and rubbed out."""
