"""Studies of a data set's vocabulary, and of one text's way through a network."""
