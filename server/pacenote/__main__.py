"""Where the `pacenote` program starts."""

import sys


def main() -> None:
    if sys.argv[1:] in (["lsp"], ["lsp", "--stdio"]):  # an editor need not wait for the command line's parser
        from pacenote.lsp.main import serve

        serve()
    else:
        from pacenote.cli.main import run

        run()


if __name__ == "__main__":
    main()
