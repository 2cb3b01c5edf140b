"""The Cells screen and its parts."""
