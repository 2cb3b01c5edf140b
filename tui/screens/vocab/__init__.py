"""The Vocab screen and its parts."""
