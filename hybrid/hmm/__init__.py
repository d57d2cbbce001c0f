"""HMM states, their tying by a decision tree, and their transitions."""
