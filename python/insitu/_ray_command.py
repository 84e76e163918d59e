"""Starts `insitu-ray`, which is installed whether or not Ray is."""

import importlib.util
import sys


def main() -> None:
    if importlib.util.find_spec("ray") is None:
        sys.exit("insitu-ray needs Ray: pip install 'insitu[ray]'")
    from .ray import _folder

    sys.exit(_folder.main())


if __name__ == "__main__":
    main()
