"""`--plot`. Matplotlib is slow to load, so these are imported late."""
