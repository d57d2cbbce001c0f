"""Neural acoustic models and their training."""
