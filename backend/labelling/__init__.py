"""Labelling with a model in the loop: what to ask for next, and which labels are likely wrong."""
