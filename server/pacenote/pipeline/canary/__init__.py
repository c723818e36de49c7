"""Judges a canary by a policy. The model only explains."""
