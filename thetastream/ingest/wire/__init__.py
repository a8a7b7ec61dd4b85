"""The entries of an input stream."""
