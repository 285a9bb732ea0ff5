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

GUI = """--tau2_fudge 2 --ctf --zero_mask --flatten_solvent --norm --scale --oversampling 1
--psi_step 12 --offset_range 5 --offset_step 2 --pad 2 --pool 3 --dont_combine_weights_via_disc
--center_classes --particle_diameter 270"""
# RELION's two methods as its GUI starts them, by the number of their last iteration.
EM, VDAM = 25, 200
METHODS = {EM: "", VDAM: "--grad --class_inactivity_threshold 0.1 --grad_write_iter 10"}
RELION = Path(__file__).parents[1] / "build/packages/relion/bin/relion_refine"
VIEW_SCORES = ["purity", "psi_error_deg"]
EXPERIMENT_SCORES = [
    "kept_at_90",
    "kept_at_95",
    "minority_kept",
    "spread_deg",
    "resolution_angstrom",
]

# The seconds and the scores. A score that has no value, for want of a good class, is absent.
Result = dict[str, float]


def describe(result: Result) -> str:
    scores = (f"{name} {value:g}" for name, value in result.items() if name != "seconds")
    return ", ".join([f"{result['seconds']:7.2f} s", *scores])


def medians(runs: list[Result]) -> Result:
    """Of each figure, over the runs that have it."""
    names = dict.fromkeys(name for run in runs for name in run)
    return {name: statistics.median(run[name] for run in runs if name in run) for name in names}


@dataclass
class Case:
    options: argparse.Namespace
    folder: Path
    seed: int

    def run(self, name: str, command: list[str], last: int = EM, /, **settings: str) -> Result:
        files = ["--i", str(self.folder / "particles.star"), "--o", str(self.folder / "run")]
        method = ["--iter", str(last), *METHODS[last].split()]
        flags = [
            *GUI.split(),
            *method,
            *shlex.split(self.options.flags),
            "--random_seed",
            str(self.seed),
        ]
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
        result = {"seconds": seconds} | self.score(self.folder / f"run_it{last:03}_data.star")
        print(
            f"seed {self.seed}, {name:16} {usage.ru_maxrss >> 10:6} MiB {describe(result)}",
            flush=True,
        )
        return result

    def score(self, data: Path) -> Result:
        is_experiment = self.options.experiment
        truth = self.folder if is_experiment else self.folder / "truth.star"
        scorer = [sys.executable, self.options.scorer, truth, data]
        scores = json.loads(subprocess.check_output(scorer))
        data.unlink()
        names = EXPERIMENT_SCORES if is_experiment else VIEW_SCORES
        return {name: scores[name] for name in names if scores[name] is not None}

    def ours(self, name: str, *flags: str, **settings: str) -> Result:
        return self.run(name, [self.options.program, *flags], **settings)

    def theirs(self, name: str, last: int) -> Result:
        cores = str(len(os.sched_getaffinity(0)))
        return self.run(name, [str(self.options.relion), "--j", cores, "--preread_images"], last)

    def on_ranks(self, count: int) -> Result:
        launcher = ["mpirun", "--oversubscribe", "-n", str(count)]
        return self.run(f"{count} ranks", [*launcher, self.options.program])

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
        seconds = self.ours("traced", STOKER_TRACE=str(trace))["seconds"]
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
    parser.add_argument(
        "--experiment",
        action="store_true",
        help="the picks have junk: the scorer takes the folder, and tells the share that is kept",
    )
    parser.add_argument("--flags", default="--K 8", help="for both programs")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--program", default="stoker-class2d")
    parser.add_argument(
        "--relion",
        nargs="?",
        const=RELION,
        metavar="PROGRAM",
        help="run a relion_refine of 4.0 or later too, by EM and by VDAM, on all cores; "
        "by default the one that scripts/test unpacks",
    )
    parser.add_argument("--ranks", type=int, nargs="+", default=[], help="run under mpirun too")
    parser.add_argument("--float32", action="store_true", help="run in full precision too")
    parser.add_argument("--parts", action="store_true", help="turn each part off, for one seed")
    parser.add_argument("--profile", action="store_true", help="trace one seed")
    options = parser.parse_args()
    if options.relion:
        subprocess.run([options.relion, "--version"], check=True)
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
                full, usual = (results[it][-1].get("purity", 0) for it in ("float32", "Stoker"))
                if abs(full - usual) > 0.02:
                    raise SystemExit("the purity in float32 is more than 0.02 away")
            for count in options.ranks:
                results[f"{count} ranks"].append(case.on_ranks(count))
            if options.relion:
                for name, last in (("RELION, EM", EM), ("RELION, VDAM", VDAM)):
                    results[name].append(case.theirs(name, last))
            if options.parts and is_first:
                case.turn_parts_off()
            if options.profile and is_first:
                case.profile()
    for name, runs in results.items():
        print(f"medians, {name:15} {describe(medians(runs))}")


if __name__ == "__main__":
    main()
