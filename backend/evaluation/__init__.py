"""What is said of a trained classifier's answers: why it gave them, and how far to trust its score."""
