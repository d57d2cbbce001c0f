"""Passing models, features and alignments to and from Kaldi."""
