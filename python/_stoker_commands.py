"""Starts the programs that the package `stoker` holds.

This lies outside that package, and imports little, because importing the package and NumPy would
add a tenth of a second to every command.
"""

import os
import signal
import sys


def start(command: str) -> None:
    # Python ignores these, and the command would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    packages = __file__.rpartition("/")[0]
    os.execv(f"{packages}/stoker/bin/{command}", [command, *sys.argv[1:]])


def stoker() -> None:
    start("stoker")


def boost() -> None:
    start("stoker-boost")


def class2d() -> None:
    start("stoker-class2d")
