"""Patches that a model wrote: made on a copy, checked by plain rules, and published by another job."""
