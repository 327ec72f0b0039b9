"""The same as `phonvis train`."""

import sys

from phonvis.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
