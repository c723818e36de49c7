"""The engine that ships with Pacenote: llama.cpp, behind one daemon that all of a user's editors and commands share.

engine.py, link.py    in each editor's server: find the daemon, or start it
daemon.py, gateway.py the daemon, which decides whose request runs
runtime.py            its children: `fetcher.py` gets the model, and `wheel.py` or a GPU's llama-server runs it
"""
