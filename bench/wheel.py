"""Times the way from a new environment and the wheel to the tutorial's first result on a CPU."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TUTORIAL = Path(__file__).resolve().parents[1] / "docs/tutorial-python.md"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    wheel = parser.parse_args().wheel.resolve()
    print(f"the wheel           {wheel.stat().st_size / 1e6:6.1f} MB")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in re.findall(
            r'^```\w+ title="(.+?)"\n(.*?)^```', TUTORIAL.read_text(), re.M | re.S
        ):
            (folder / file).write_text(text)
        (folder / "no-drivers").mkdir()
        settings = os.environ | {
            "STOKER_CACHE_DIR": "cache",
            "OCL_ICD_VENDORS": "no-drivers",
            "STOKER_DEVICE": "cpu",
        }

        def seconds_of(*command: str, prints: str = "") -> float:
            start = time.perf_counter()
            printed = subprocess.check_output(command, cwd=folder, env=settings, text=True)
            if prints not in printed:
                raise SystemExit(f"{command[-1]} printed {printed}")
            return time.perf_counter() - start

        print(f"a new environment   {seconds_of(sys.executable, '-m', 'venv', 'venv'):6.1f} s")
        seconds_of("venv/bin/pip", "download", "-q", "--dest", "downloads", f"{wheel}[cpu]")
        offline = ["--no-index", "--find-links", "downloads"]
        seconds = seconds_of("venv/bin/pip", "install", *offline, f"{wheel}[cpu]")
        print(f"pip install         {seconds:6.1f} s")
        for run in ("first", "second"):
            seconds = seconds_of("venv/bin/python", "first.py", prints="is 105")
            print(f"the {run:6} result   {seconds:6.1f} s")
        rounds = [
            [seconds_of("venv/bin/python", "-c", f"import {it}") for it in ("numpy", "stoker")]
            for _ in range(15)
        ]
        numpy, stoker = (1e3 * statistics.median(it) for it in zip(*rounds, strict=True))
        print(f"import stoker       {stoker:6.0f} ms, and NumPy alone {numpy:.0f}")


if __name__ == "__main__":
    main()
