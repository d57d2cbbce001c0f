"""Words: their spelling, pronunciation and n-gram probabilities."""
