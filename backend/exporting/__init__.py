"""A run as something to hand over: a report, a wheel, or a transformers folder."""
