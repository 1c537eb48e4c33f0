"""Read handwritten numbers offline, and train the small networks that do it."""
