"""The data set: its rows and their identity, splits, leakage and health."""
