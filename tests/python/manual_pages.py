"""Reads the blocks of code on a page of the manual. docs/development.md has their rules."""

import re
from dataclasses import dataclass

from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(
    r'^(?:<!-- (needs|tested by): (.+?) -->\n)?```(\w*)(?: title="(.+?)")?\n(.*?)^```$', re.M | re.S
)


@dataclass
class Block:
    language: str
    title: str
    text: str
    needs: tuple
    tested_by: str


def blocks_of(page):
    return [
        Block(
            language,
            title,
            text,
            tuple(note.split()) if kind == "needs" else (),
            note if kind == "tested by" else "",
        )
        for kind, note, language, title, text in BLOCK.findall(page.read_text())
    ]


def whole_program(fragments):
    """C++ statements, as the body of a program."""
    lines = "".join(fragments).splitlines(keepends=True)
    if any(line.startswith("int main") for line in lines):
        return "".join(lines)
    usual = [f"#include <{it}>\n" for it in ("cassert", "iostream", "stoker/stoker.hpp")]
    includes = [line for line in lines if line.startswith("#include")]
    body = [line for line in lines if line not in includes]
    return "".join([*usual, *includes, "int main() {\n", *body, "}\n"])


def session(text):
    """A `console` block's commands, and a pattern for each line that they must print."""
    lines = text.splitlines()
    commands = [line[2:] for line in lines if line.startswith("$ ")]
    printed = [line for line in lines if not line.startswith("$ ")]
    return "\n".join(commands), [".*".join(map(re.escape, it.split("..."))) for it in printed]
