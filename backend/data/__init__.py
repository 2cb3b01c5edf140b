"""From a hub name, file or folder to one corpus."""
