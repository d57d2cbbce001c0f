"""The parts of local/benchmark.py."""
