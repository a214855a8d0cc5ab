"""The wavesmith command."""

import os
import signal
import sys

from .install import PROGRAM


def main() -> None:
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(PROGRAM, ["wavesmith", *sys.argv[1:]])


if __name__ == "__main__":
    main()
