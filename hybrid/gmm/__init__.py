"""Gaussian mixture acoustic models and their training."""
