"""The `memsieve` command. Unlike the one that cargo builds, it can run detectors written in Python."""

import signal
import sys

from . import _native


def main() -> int:
    # Python's own handler would act only once the command had ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["memsieve", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
