"""What the torch models share: the trainer, its settings, and running a network."""
