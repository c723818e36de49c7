"""Carries out an experiment's runs, each in a process and a workspace of its own."""
