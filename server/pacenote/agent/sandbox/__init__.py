"""Runs commands where they can reach only the workspace."""
