"""Suggestions from the project's own code, with no model.

Many simple rules vote on the next token, and a small network turns their votes into probabilities.
"""
