"""The Label screen and its parts."""
