"""A trained model at work elsewhere: as a Python package, or behind HTTP."""
