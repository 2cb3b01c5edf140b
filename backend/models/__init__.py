"""The model families, their settings and the named presets."""
