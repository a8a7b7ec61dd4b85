"""A model as a value, and how rows and commands change it. `fit` and the worker share this."""
