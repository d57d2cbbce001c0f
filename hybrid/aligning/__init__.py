"""Aligning a whole corpus for its own sake, and writing the times down."""
