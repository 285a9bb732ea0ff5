import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stoker import _core

Configuration = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    """One candidate that a search has tried. Unless its outcome is `ok`, the message says why."""

    configuration: Configuration
    outcome: str
    seconds: float
    message: str


@dataclass(frozen=True)
class Tuned:
    """The winner of a search, with the seconds of one run of it and of the default."""

    configuration: Configuration
    program: _core.Program | None
    seconds: float
    default_seconds: float
    trials: list[Trial]


def autotune(
    queue: _core.Queue,
    name: str,
    knobs: Mapping[str, Iterable[object]],
    run: Callable[[Configuration, Any], object],
    *,
    constraints: Sequence[str] = (),
    size: int | Sequence[int] = 1,
    source: str | Path | _core.Source | None = None,
    defines: Mapping[str, int | float | str] | None = None,
    include_dirs: Sequence[str | os.PathLike[str]] = (),
    math: str = "standard",
    buffers: Sequence[_core.Buffer] = (),
    reference: Callable[[], None] | None = None,
    tolerance: float = 1e-4,
    evaluations: int = 100,
    seconds: float = float("inf"),
    seed: int = 0,
    on_trial: Callable[[Trial], object] | None = None,
    check_writes: bool = True,
) -> Tuned:
    """The fastest stored candidate that is right at this size. If none is stored, it searches now.

    `run(configuration, program)` submits a candidate's work to `queue`; the program is `source`
    with each knob as a define, or None without a source. A knob's first value is its default.
    `buffers` are restored before each run, and must end as `reference`, or else the first
    candidate, leaves them. With `check_writes`, each candidate also runs with those values changed
    that were right beforehand, so that a skipped write shows.
    """
    by_text = {
        knob: {str(int(value) if isinstance(value, bool) else value): value for value in values}
        for knob, values in knobs.items()
    }

    def configuration(texts: Mapping[str, str]) -> Configuration:
        return {knob: values[texts[knob]] for knob, values in by_text.items()}

    def trial(raw: _core.RawTrial) -> Trial:
        return Trial(configuration(raw.texts), raw.outcome, raw.seconds, raw.message)

    def report(raw: _core.RawTrial) -> None:
        if on_trial:
            on_trial(trial(raw))

    best = _core.search(
        queue,
        name,
        [(knob, list(values)) for knob, values in by_text.items()],
        constraints,
        size,
        source,
        defines or {},
        include_dirs,
        math,
        lambda texts, program: run(configuration(texts), program),
        buffers,
        reference,
        tolerance,
        evaluations,
        seconds,
        seed,
        report,
        check_writes,
    )
    trials = [trial(raw) for raw in best.trials]
    return Tuned(
        configuration(best.texts), best.program, best.seconds, best.default_seconds, trials
    )
