"""`python -m stoker`: the command `stoker`, and the places of the package's other files."""

import sys
from pathlib import Path

from _stoker_commands import start

_FOLDERS = {
    "--cmake-dir": "lib/cmake/stoker",
    "--include-dir": "include",
    "--relion-dir": "lib/stoker/relion",
}


def main(command: str = "stoker") -> None:
    if command == "stoker" and len(sys.argv) == 2 and sys.argv[1] in _FOLDERS:
        print(Path(__file__).parent / _FOLDERS[sys.argv[1]])
    else:
        start(command)


def boost() -> None:
    main("stoker-boost")


if __name__ == "__main__":
    main()
