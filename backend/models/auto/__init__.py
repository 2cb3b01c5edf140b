"""The best model for some data and a device, within a time."""
