"""From samples to the frames that acoustic models read."""
