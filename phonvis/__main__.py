"""`python -m phonvis`, for launchers such as torchrun that take a module."""

import sys

from phonvis.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
