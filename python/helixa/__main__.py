"""The `helixa` program."""

import signal
import sys

from . import _native


def main() -> int:
    # Python's own handler would wait until the command is done.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["helixa", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
