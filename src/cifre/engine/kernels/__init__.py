"""The primitive operations. They take raw pointers and check nothing: `Program` sizes every buffer."""
