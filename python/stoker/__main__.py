"""Starts the commands that the package holds."""

import os
import signal
import sys
from pathlib import Path


def main(command: str = "stoker") -> None:
    # Python ignores these, and the command would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "bin" / command, [command, *sys.argv[1:]])


def boost() -> None:
    main("stoker-boost")


if __name__ == "__main__":
    main()
