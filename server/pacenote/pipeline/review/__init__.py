"""Reviews a change, posts the findings, and measures the reviewer."""
