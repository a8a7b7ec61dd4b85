"""The Redis server that `up` runs."""
