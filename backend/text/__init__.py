"""Tokenizers, vocabularies, n-grams and batches."""
