"""What is known about the code around and beyond the cursor. `related.py` lists the sources of a prompt's context."""
