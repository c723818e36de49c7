"""Chat and the agent in an editor. Loaded when first used."""
