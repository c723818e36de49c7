"""What an arm is tried on: tasks for the agent, and holes for ghost text."""
