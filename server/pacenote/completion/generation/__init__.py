"""Runs the model: the one generation in flight, its cache, and the work done in advance."""
