"""Data sets and models from the Hugging Face hub."""
