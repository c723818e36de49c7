"""The index of a project's files: their symbols, imports and tokens.

A child process reads the files and packs them into segments, which never change. Most are stored in the user's cache
and mapped into memory by every editor. A `Corpus` is a list of segments, with the files that still count in each.
"""
