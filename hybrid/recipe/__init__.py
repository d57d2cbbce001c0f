"""The stages that lead from a corpus to its results."""
