"""From runs to figures and a verdict. Nothing here reads or writes a file."""
