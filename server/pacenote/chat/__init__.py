"""Conversations about a selection: slash commands, proposed edits, and the hand-off to the agent."""
