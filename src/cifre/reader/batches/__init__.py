"""Reading many pages in order, on many cores or machines, resumably."""
