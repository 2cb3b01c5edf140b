"""Metrics, calibration, explanations and vocabulary studies."""
