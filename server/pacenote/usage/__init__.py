"""Usage figures: counts and times that stay on this machine, and hold no source text."""
