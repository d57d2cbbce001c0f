"""Viterbi beam search, for decoding and for forced alignment."""
