"""The engine that ships with Pacenote: llama.cpp in a child process."""
