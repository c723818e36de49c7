"""The agent for any editor, through the Agent Client Protocol."""
