"""What is known about the code around and beyond the cursor."""
