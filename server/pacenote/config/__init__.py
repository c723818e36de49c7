"""Settings: their schema, their layers, and which repositories may change them."""

REPOSITORY_FILE = ".pacenote.toml"
