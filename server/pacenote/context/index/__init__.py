"""What is known about every file of a project, built by a child process."""
