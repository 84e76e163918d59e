"""Runs the insitu command that comes with the package."""

import os
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "bin", "insitu")
    if not os.path.exists(program):
        sys.exit("insitu: this package was built without the command (INSITU_COMMAND=OFF)")
    os.execv(program, ["insitu", *sys.argv[1:]])


if __name__ == "__main__":
    main()
