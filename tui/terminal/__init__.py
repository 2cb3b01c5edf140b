"""Coping with real terminals: signals, missing fonts and slow connections."""
