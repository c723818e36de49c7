"""Drafts: suggestions from the project's own code, with no model.

Simple rules give features for each token that might come next, and a small network turns those into probabilities.
"""
