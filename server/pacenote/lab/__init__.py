"""Experiments: whether a model, a prompt or a tool really helps."""
