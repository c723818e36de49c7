"""What the user does with suggestions: accepting, dismissing, and stepping through alternatives."""
