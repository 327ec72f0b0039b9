"""The same as `phonvis probe`."""

import sys

from phonvis.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["probe", *sys.argv[1:]]))
