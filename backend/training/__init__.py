"""The training thread, its process and its device."""
