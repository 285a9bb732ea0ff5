"""Describes what a program can rely on, so that it can be compared with what was released.

A description is a set of lines, `OWNER | FACT`, chosen so that an addition only adds lines. The
exception is a fact that starts with `requires`, which asks something of the caller: one of those
may go, but none may be added to an owner that has been released.
"""

from pathlib import Path

RECORDS = Path(__file__).parent / "released"


def line(owner, fact):
    return f"{owner} | {fact}"


def is_demand(text):
    return text.partition(" | ")[2].startswith("requires ")


def owner_of(text):
    return text.partition(" | ")[0]


def read_record(part):
    path = RECORDS / f"{part}.txt"
    return set(path.read_text().splitlines()) if path.exists() else set()


def breaks(released, current):
    """What would stop a program that was written against `released`."""
    owners = set(map(owner_of, released))
    gone = [f"gone: {it}" for it in released - current if not is_demand(it)]
    new = [f"new: {it}" for it in current - released if is_demand(it) and owner_of(it) in owners]
    return sorted(gone + new)
