"""A model as a value, and what rows and commands make of it. `fit` and the worker share this."""
