"""Dialogs and panels of the Data and Train screens."""
