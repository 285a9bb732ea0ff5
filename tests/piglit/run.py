"""Runs piglit's OpenCL program tests on the bare OpenCL driver, and then through Stoker.

It fails if a test that the bare driver passes does not pass through Stoker. The bare driver is the
first that the OpenCL loader lists; OCL_ICD_VENDORS chooses it.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Stoker passes no flags that make a compiler refuse a program.
LEFT_OUT = re.compile(r"^build_options:.*(-Werror|-cl-std=x)", re.MULTILINE)


def test_files(piglit):
    files = [
        path
        for folder in ("tests/cl/program", "generated_tests/cl")
        for pattern in ("*.cl", "*.program_test")
        for path in (piglit / folder).rglob(pattern)
    ]
    return sorted(files)


def passed_in(path, piglit, **settings):
    """The names of the subtests that pass, or of the file if it has none; and the output."""
    environment = os.environ | settings
    environment["LD_LIBRARY_PATH"] = f"{os.environ.get('LD_LIBRARY_PATH', '')}:{piglit}/lib"
    try:
        done = subprocess.run(
            [piglit / "bin/cl-program-tester", path],
            cwd=piglit,
            env=environment,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=300,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return set(), "it timed out"
    reports = [
        json.loads(it, strict=False)
        for it in re.findall(r"^PIGLIT: (.*)$", done.stdout, re.MULTILINE)
    ]
    results = {name: it for report in reports for name, it in report.get("subtest", {}).items()}
    if reports and not results:
        results = {"build": reports[-1].get("result")}
    return {name for name, result in results.items() if result == "pass"}, done.stderr


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="+", metavar="DEVICE")
    parser.add_argument("--piglit", type=Path, default="/usr/lib/x86_64-linux-gnu/piglit")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--only", default="", help="a pattern that the file's path must hold")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    piglit = args.piglit.resolve()
    chosen = [it for it in test_files(piglit) if re.search(args.only, str(it))]
    files = [it for it in chosen if not LEFT_OUT.search(it.read_text(errors="replace"))]
    preload = str(args.build.resolve() / "tests/piglit_through_stoker.so")

    def compare(path):
        expected, _ = passed_in(path, piglit)
        missed = {}
        for device in args.devices if expected else []:
            passed, errors = passed_in(
                path, piglit, LD_PRELOAD=preload, STOKER_DEVICE=device, STOKER_FALLBACK="error"
            )
            if lost := sorted(expected - passed):
                missed[device] = len(lost)
                print(f"{device}: {path.name}: {lost[:4]}\n{errors[:500]}", flush=True)
        return len(expected), missed

    with ThreadPoolExecutor(args.jobs) as pool:
        results = list(pool.map(compare, files))
    total = sum(count for count, _ in results)
    print(f"{len(files)} files ran, and {len(chosen) - len(files)} were left out")
    print(f"the bare driver passes {total} tests")
    for device in args.devices:
        print(
            f"{device} passes {total - sum(missed.get(device, 0) for _, missed in results)} of them"
        )
    return 0 if total != 0 and not any(missed for _, missed in results) else 1


if __name__ == "__main__":
    sys.exit(main())
