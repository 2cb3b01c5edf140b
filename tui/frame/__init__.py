"""What surrounds every screen: its base class, the three bars and the help."""
