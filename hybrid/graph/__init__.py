"""Weighted finite-state transducers: H, C, L, G, and the flat arrays that search reads."""
