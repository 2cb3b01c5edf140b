"""The data set: its rows and their identity, splits, leakage and health."""

UNBALANCED = 1.5  # from this many rows of the largest label for each row of the smallest
