"""Kaldi data directories, and their division into train, dev and test."""
