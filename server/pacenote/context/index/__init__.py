"""The index of a project's files: their symbols, imports and tokens. A child process reads the files."""
