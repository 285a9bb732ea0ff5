"""What the tests of stoker profile and stoker report share."""

import json

from conftest import missing


class Profiler:
    def __init__(self, run, build, folder):
        self.run, self.build, self.folder = run, build, folder
        self.plain = build / "tests/plain_opencl"

    def bare(self, *words, **settings):
        return self.run("tests/plain_opencl", *words, **settings)

    def record(self, *command, flags=(), **settings):
        return self.run("bin/stoker", "profile", "-o", "t.json", *flags, "--", *command, **settings)

    def accelerate(self, *words, **settings):
        """Gives the output of one of the plain programs, and what was saved."""
        done = self.record(self.plain, *words, flags=["--accelerate"], **settings)
        return done.stdout, self.report()["saved"]

    def events(self, name="t.json"):
        return json.loads((self.folder / name).read_text())["traceEvents"]

    def spans(self, category):
        return [it for it in self.events() if it.get("cat") == category]

    def report(self, name="t.json"):
        return json.loads(self.run("bin/stoker", "report", name, "--json").stdout)


def package(build, path):
    found = next(build.glob(f"packages/{path}"), None)
    if not found:
        missing(f"build/packages/{path} is not there; scripts/test installs it")
    return found


def span(category, name, start, length, row=1, pid=1, **arguments):
    """Times are microseconds. Row 1 is a thread, and the others are queues."""
    event = {"pid": pid, "tid": row, "ph": "X", "cat": category, "name": name}
    return event | {"ts": start, "dur": length, "args": arguments}


def command(category, name, submitted, start, length, row=9, **arguments):
    return span(
        category, name, start, length, row, queued_ns=(start - submitted) * 1000, **arguments
    )
