"""Cross-validating one model, or a grid of them on the same folds."""
