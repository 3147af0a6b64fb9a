"""The entry point: `python -m spinup.run COMMAND ...`."""

import sys

from spinup.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
