"""Forms: many pages of one layout become one checked data set."""
