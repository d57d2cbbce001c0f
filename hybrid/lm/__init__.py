"""Making language models from text, and measuring them. The n-gram itself is in `lang`."""
