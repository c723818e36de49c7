"""What the model can call: one file a group of tools."""
