"""Where the `pacenote` program starts."""

import os
import sys


def main() -> None:
    if sys.platform == "win32":  # libraries start programs too, and the current folder is the user's repository
        from pacenote.programs import NOT_FROM_THE_CURRENT_FOLDER

        os.environ.update(NOT_FROM_THE_CURRENT_FOLDER)
    if sys.argv[1:] in (["lsp"], ["lsp", "--stdio"]):  # an editor need not wait for the command line's parser
        from pacenote.lsp.main import serve

        serve()
    else:
        from pacenote.cli.main import run

        run()


if __name__ == "__main__":
    main()
