"""Corpora in their usual layouts, and their division into train, dev and test."""
