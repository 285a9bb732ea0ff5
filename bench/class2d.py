"""Times stoker-class2d from start to exit on simulated particles, and scores its classes."""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

GUI = """--tau2_fudge 2 --ctf --zero_mask --flatten_solvent --norm --scale --oversampling 1
--psi_step 12 --offset_range 5 --offset_step 2 --pad 2 --pool 3 --dont_combine_weights_via_disc
--iter 25 --particle_diameter 270"""


class Result(NamedTuple):
    seconds: float
    purity: float
    degrees: float


@dataclass
class Case:
    options: argparse.Namespace
    folder: Path
    seed: int

    def run(self, name: str, command: list[str], **settings: str) -> Result:
        files = ["--i", str(self.folder / "particles.star"), "--o", str(self.folder / "run")]
        flags = [*GUI.split(), *shlex.split(self.options.flags), "--random_seed", str(self.seed)]
        start = time.perf_counter()
        child = subprocess.Popen(
            [*command, *files, *flags, "--verb", "0"],
            env=os.environ | settings,
            stdout=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            raise SystemExit(f"{command[0]} failed")
        result = self.folder / "run_it025_data.star"
        score = json.loads(
            subprocess.check_output(
                [sys.executable, self.options.scorer, self.folder / "truth.star", result]
            )
        )
        result.unlink()
        cost = f"{seconds:7.2f} s {usage.ru_maxrss >> 10:6} MiB"
        quality = f"purity {score['purity']:.4f}, {score['psi_error_deg']} degrees"
        print(f"seed {self.seed}, {name:16} {cost}, {quality}", flush=True)
        return Result(seconds, score["purity"], score["psi_error_deg"])

    def ours(self, name: str, *flags: str, **settings: str) -> Result:
        return self.run(name, [self.options.program, "--center_classes", *flags], **settings)

    def on_ranks(self, count: int) -> Result:
        launcher = ["mpirun", "--oversubscribe", "-n", str(count)]
        return self.run(f"{count} ranks", [*launcher, self.options.program, "--center_classes"])

    def turn_parts_off(self) -> None:
        self.ours("no pool", STOKER_POOL="passthrough")
        empty = str(self.folder / "cache")
        self.ours(
            "no build cache", STOKER_CACHE_DIR=empty, POCL_CACHE_DIR=empty, CUDA_CACHE_DISABLE="1"
        )
        self.ours("no tuner", STOKER_TUNE="off")
        self.ours("no regrouping", "--no_regroup")

    def profile(self) -> None:
        trace = self.folder / "trace.json"
        seconds = self.ours("traced", STOKER_TRACE=str(trace)).seconds
        kernels: dict[str, float] = {}
        for event in json.loads(trace.read_text())["traceEvents"]:
            if event.get("cat") == "kernel":
                kernels[event["name"]] = kernels.get(event["name"], 0) + event["dur"] / 1e6
        longest = sorted(kernels, key=kernels.__getitem__, reverse=True)[:4]
        print(
            f"  kernels run for {sum(kernels.values()) / seconds:.0%} of it:",
            *(f"{name} {kernels[name]:.2f} s" for name in longest),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("simulator", help="a command, to which a folder and --seed are added")
    parser.add_argument("scorer")
    parser.add_argument("--flags", default="--K 8", help="for both programs")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--program", default="stoker-class2d")
    parser.add_argument("--relion", action="store_true", help="run relion_refine on all cores too")
    parser.add_argument("--ranks", type=int, nargs="+", default=[], help="run under mpirun too")
    parser.add_argument("--float32", action="store_true", help="run in full precision too")
    parser.add_argument("--parts", action="store_true", help="turn each part off, for one seed")
    parser.add_argument("--profile", action="store_true", help="trace one seed")
    options = parser.parse_args()
    results: dict[str, list[Result]] = defaultdict(list)
    for seed in options.seeds:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(
                [sys.executable, *shlex.split(options.simulator), folder, f"--seed={seed}"],
                check=True,
            )
            case, is_first = Case(options, Path(folder), seed), not results
            if is_first:
                case.ours("to fill caches")
            results["Stoker"].append(case.ours("Stoker"))
            if options.float32:
                results["float32"].append(case.ours("float32", "--float32"))
                if abs(results["float32"][-1].purity - results["Stoker"][-1].purity) > 0.02:
                    raise SystemExit("the purity in float32 is more than 0.02 away")
            for count in options.ranks:
                results[f"{count} ranks"].append(case.on_ranks(count))
            if options.relion:
                peer = ["relion_refine", "--j", str(len(os.sched_getaffinity(0)))]
                results["RELION"].append(case.run("RELION", peer))
            if options.parts and is_first:
                case.turn_parts_off()
            if options.profile and is_first:
                case.profile()
    for name, runs in results.items():
        seconds, purity, degrees = map(statistics.median, zip(*runs, strict=True))
        print(f"medians, {name:15} {seconds:7.2f} s, purity {purity:.4f}, {degrees} degrees")


if __name__ == "__main__":
    main()
