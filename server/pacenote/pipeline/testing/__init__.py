"""Writes tests, and keeps only those that catch more mutants."""
