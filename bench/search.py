"""Counts the evaluations that searches need to come within 5% of a measured space's best."""

import argparse
import contextlib
import csv
import json
import math
import random
import statistics
import subprocess
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

STOKER = Path(__file__).resolve().parents[1] / "build/bin/stoker"
BUDGET = 500
MISS = 1000
Point = tuple[int, ...]


class Space:
    def __init__(self, path: Path) -> None:
        header, *rows = csv.reader(path.read_text().splitlines())
        self.path = path
        self.times = {tuple(map(int, row[:-1])): float(row[-1] or math.inf) for row in rows}
        self.points = list(self.times)
        columns = zip(*self.points, strict=True)
        self.values = {name: sorted(set(it)) for name, it in zip(header, columns, strict=False)}
        self.good_enough = 1.05 * min(self.times.values())


class Over(BaseException):
    """Ends a search, whatever it catches. Its argument is the score."""


Evaluate = Callable[[Point], float]
Search = Callable[[Space, int, Evaluate], None]


def score(search: Search, space: Space, seed: int) -> int:
    tried = set()

    def evaluate(point: Point) -> float:
        tried.add(point)
        if space.times[point] <= space.good_enough:
            raise Over(len(tried))
        if len(tried) == BUDGET:
            raise Over(MISS)
        return space.times[point]

    try:
        search(space, seed, evaluate)
    except Over as over:
        return int(over.args[0])
    return MISS


class Replay:
    """Stoker's search."""

    def __init__(self) -> None:
        self.seconds_each: list[float] = []

    def __call__(self, space: Space, seed: int, evaluate: Evaluate) -> None:
        flags = [f"--replay={space.path}", f"--seed={seed}", f"--budget={BUDGET}", "--json"]
        report = json.loads(subprocess.check_output([STOKER, "tune", *flags]))
        rows = report["evaluated"]
        if len(set(rows)) != min(BUDGET, len(space.points)):
            raise SystemExit("the replay did not spend its budget on distinct rows")
        self.seconds_each.append(report["seconds"] / len(rows))
        for row in rows:
            evaluate(space.points[row])


def hill_climber(space: Space, seed: int, evaluate: Evaluate) -> None:
    """From the best of ten random points, takes the first change of one parameter that helps."""
    chance = random.Random(seed)
    while True:
        point: Point | None = min(chance.choices(space.points, k=10), key=evaluate)
        while point:
            near = [
                (*point[:at], value, *point[at + 1 :])
                for at, values in enumerate(space.values.values())
                for value in values
            ]
            chance.shuffle(near)
            time = evaluate(point)
            point = next((it for it in near if it in space.times and evaluate(it) < time), None)


def kernel_tuner(strategy: str) -> Search:
    """One of Kernel Tuner's strategies in its simulation mode, with its default settings."""
    import kernel_tuner.interface as tuner

    def search(space: Space, seed: int, evaluate: Evaluate) -> None:
        class Watched:
            @staticmethod
            def tune(searchspace: Any, runner: Any, options: Any) -> Any:
                def run(points: Any, options: Any, unwatched: Any = runner.run) -> Any:
                    for point in filter(space.times.__contains__, map(tuple, points)):
                        evaluate(point)
                    return unwatched(points, options)

                runner.run = run
                return tuner.strategy_map[strategy].tune(searchspace, runner, options)

        def is_measured(point: dict[str, int]) -> bool:
            return tuple(point.values()) in space.times

        names = list(space.values)
        results = {
            ",".join(map(str, point)): dict(zip(names, point, strict=True))
            | {"time": time if time < math.inf else "RuntimeFailedConfig"}
            for point, time in space.times.items()
        }
        header = {"device_name": "", "kernel_name": "k", "tune_params_keys": names}
        random.seed(seed)
        np.random.seed(seed)
        with tempfile.NamedTemporaryFile("w", suffix=".json") as cache:
            cache.write(json.dumps(header | {"tune_params": space.values, "cache": results}))
            cache.flush()
            with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(None):
                tuner.tune_kernel(
                    *("k", "__global__ void k() {}", 1, [], space.values),
                    restrictions=is_measured,
                    strategy=Watched,
                    strategy_options={"max_fevals": BUDGET},
                    cache=cache.name,
                    simulation_mode=True,
                    quiet=True,
                )

    return search


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spaces", nargs="+", type=Path, metavar="SPACE.csv")
    parser.add_argument("--seeds", type=int, default=15)
    parser.add_argument("--kernel-tuner", nargs="*", default=[], metavar="STRATEGY")
    options = parser.parse_args()
    spaces = [Space(path) for path in options.spaces]
    replay = Replay()
    searches: dict[str, Search] = {"hill climber": hill_climber, "Stoker": replay}
    searches |= {name: kernel_tuner(name) for name in options.kernel_tuner}
    print("search", *(space.path.stem for space in spaces), "geometric mean", sep="\t")
    for name, search in searches.items():
        medians = [
            statistics.median(score(search, space, seed) for seed in range(options.seeds))
            for space in spaces
        ]
        print(name, *medians, f"{statistics.geometric_mean(medians):.1f}", sep="\t", flush=True)
    print(f"Stoker's search takes at most {max(replay.seconds_each) * 1e3:.2f} ms an evaluation")


if __name__ == "__main__":
    main()
