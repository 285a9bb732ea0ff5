"""Times examples/hello with a warm cache, beside the bare driver loading the same binary."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

HASH_DIGITS = 32


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend", choices=["cuda", "opencl"])
    parser.add_argument("--programs", type=Path, default=Path("build/bin"))
    parser.add_argument("--rounds", type=int, default=21)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"STOKER_CACHE_DIR": cache, "STOKER_DEVICE": options.backend}

        def milliseconds(*command: Path) -> float:
            start = time.perf_counter()
            subprocess.run(command, check=True, env=environment)
            return (time.perf_counter() - start) * 1e3

        hello = options.programs / "hello"
        milliseconds(hello)
        (cached,) = Path(cache).glob("builds/*.binary")
        binary = Path(cache, "bare")
        binary.write_bytes(cached.read_bytes().split(b"\n", 1)[1][HASH_DIGITS:])
        bare = options.programs / f"bare_hello_{options.backend}"
        milliseconds(bare, binary)
        pairs = [(milliseconds(hello), milliseconds(bare, binary)) for _ in range(options.rounds)]

    ours, theirs = (statistics.median(times) for times in zip(*pairs, strict=True))
    extra = statistics.median(a - b for a, b in pairs)
    print(f"{options.backend}: Stoker {ours:.1f} ms, bare {theirs:.1f} ms; {extra:+.1f} ms a pair")


if __name__ == "__main__":
    main()
