"""The reference's examples. Each file here is a program that the tests run.

A comment `Use of: NAME, NAME` starts the example of those calls. It ends at the next such comment,
or with its block.
"""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

MARK = re.compile(r"( *)(?:#|//) Use of: (.*)")
SUFFIXES = {"python": (".py",), "cpp": (".cpp", ".cu")}


def examples_in(text: str) -> Iterator[tuple[str, str]]:
    lines = text.splitlines()
    for at, line in enumerate(lines):
        if not (mark := MARK.fullmatch(line)):
            continue
        indent, names = mark.groups()
        body: list[str] = []
        for later in lines[at + 1 :]:
            if MARK.fullmatch(later) and not body:
                continue
            if MARK.fullmatch(later) or (later and not later.startswith(indent)):
                break
            body.append(later)
        for name in names.split(", "):
            yield name, textwrap.dedent("\n".join(body)).strip()


class Uses:
    """Hands out the examples of one language, and notes what the reference lacks."""

    def __init__(self, folder: Path, language: str) -> None:
        self.language = language
        files = [it for it in sorted(folder.iterdir()) if it.suffix in SUFFIXES[language]]
        self.examples = dict(pair for it in files for pair in examples_in(it.read_text()))
        self.unused = set(self.examples)
        self.lacking: list[str] = []

    def entry(self, name: str, is_described: bool, is_call: bool) -> str:
        """The Markdown that ends the entry of `name`."""
        self.unused.discard(name)
        if not is_described:
            self.lacking.append(f"{name} has no description")
        if name in self.examples:
            return f'```{self.language} title="Use"\n{self.examples[name]}\n```'
        if is_call:
            self.lacking.append(f"{name} has no use")
        return ""

    def faults(self) -> list[str]:
        return [*self.lacking, *(f"there is no {it} for its use" for it in sorted(self.unused))]
