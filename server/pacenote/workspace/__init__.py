"""Open buffers, files on disk, and the rules for what may leave them."""
