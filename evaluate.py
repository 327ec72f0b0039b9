"""The same as `phonvis evaluate`."""

import sys

from phonvis.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
