"""Reading a corpus with its lexicon and language model, and finding all that is wrong with it."""
