"""Draws the manual's pictures. Each comes from a run of the programs, or from the checkout."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import graphviz
import matplotlib.pyplot as plt

ROOT = Path(__file__).resolve().parents[1]
BLUE, GREY = "#2563eb", "#9ca3af"
MODULE_INCLUDE = re.compile(r'^#include "(\w+)/', re.M)

plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "stoker", "font.size": 10})
plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False})


def run(*command: object, folder: Path) -> None:
    subprocess.run([str(it) for it in command], cwd=folder, check=True)


def save(figure: Any, path: Path) -> None:
    figure.savefig(path, bbox_inches="tight", metadata={"Date": None, "Creator": None})


def write_tutorial(folder: Path) -> None:
    page = (ROOT / "docs/tutorial-python.md").read_text()
    for name, text in re.findall(r'^```\w+ title="(.+?)"\n(.*?)^```', page, re.M | re.S):
        (folder / name).write_text(text)


def floors(_: Path, path: Path, __: argparse.Namespace) -> None:
    modules = {it.name: it for it in sorted((ROOT / "src").iterdir()) if it.is_dir()}
    graph = graphviz.Digraph("floors", graph_attr={"ranksep": "0.35"}, edge_attr={"color": GREY})
    graph.attr("node", shape="box", style="rounded", fontname="sans-serif", height="0.35")
    graph.node("programs", "apps, cli, python, examples, bench")
    graph.node("headers", "include/stoker", color=BLUE, penwidth="2")
    graph.edge("programs", "headers")
    included = {
        name: {
            it for file in folder.rglob("*pp") for it in MODULE_INCLUDE.findall(file.read_text())
        }
        for name, folder in modules.items()
    }
    for name in modules:
        # The layer and the worker are loaded by other programs, and have no public header.
        if name not in ("layer", "worker"):
            graph.edge("headers", name, style="dashed")
        graph.edges((name, it) for it in sorted(included[name] & modules.keys() - {name}))
    # `tred` leaves out each arrow that others imply.
    reduced = subprocess.check_output(["tred"], input=graph.source, text=True)
    path.write_bytes(graphviz.Source(reduced).pipe("svg"))


def headline(_: Path, path: Path, __: argparse.Namespace) -> None:
    table = (ROOT / "docs/performance.md").read_text().split("## In short")[1].split("\n## ")[0]
    rows = re.findall(r"^\| \[(.+?)\]\(.*?\) \| (.+?) \| ([\d.]+) \|$", table, re.M)[::-1]
    figure, axes = plt.subplots(figsize=(6, 0.45 * len(rows) + 0.6))
    gains = [float(gain) for _, _, gain in rows]
    bars = axes.barh(
        [f"{what}\nbeside {peer}".replace("`", "") for what, peer, _ in rows],
        gains,
        0.6,
        color=BLUE,
    )
    axes.bar_label(bars, [f"{it:g} times" for it in gains], padding=4)
    axes.axvline(1, color=GREY, linestyle="--")
    axes.set_xlabel("Stoker's speed over its best peer's, on an H100; the dashed line is level")
    save(figure, path)


def timeline(folder: Path, path: Path, _: argparse.Namespace) -> None:
    write_tutorial(folder)
    run(sys.executable, "option.py", folder=folder)  # fills the cache
    run("stoker", "profile", "-o", "trace.json", "--", sys.executable, "option.py", folder=folder)
    events = json.loads((folder / "trace.json").read_text())["traceEvents"]
    rows = {"Host: builds": ["build"], "Host: waits": ["wait"], "Device": ["kernel", "copy"]}
    spans = [
        it
        for it in events
        if it["ph"] == "X" and any(it.get("cat") in row for row in rows.values())
    ]
    start = min(it["ts"] for it in spans)
    figure, axes = plt.subplots(figsize=(8, 1.8))
    for at, categories in enumerate(rows.values()):
        for span in (it for it in spans if it["cat"] in categories):
            is_advance = span["name"].startswith("advance")
            bar = [((span["ts"] - start) / 1e3, span["dur"] / 1e3)]
            axes.broken_barh(
                bar,
                (-at - 0.35, 0.7),
                facecolor=BLUE if is_advance else GREY,
                edgecolor="white",
                linewidth=0.3,
            )
    axes.set_yticks([0, -1, -2], rows)
    axes.set_xlabel("Milliseconds, on a CPU with a warm cache. The launches of advance are blue.")
    save(figure, path)


def tuning(folder: Path, path: Path, _: argparse.Namespace) -> None:
    (
        folder / "transpose.cl"
    ).write_text("""kernel void transpose(global const float* in, global float* out) {
      const size_t x = get_global_id(0), first = get_global_id(1) * ROWS;
      for (size_t y = first; y < first + ROWS; ++y) out[x * 2048 + y] = in[y * 2048 + x]; }""")
    make = "import numpy; numpy.save('x.npy', numpy.arange(2048**2, dtype='float32'))"
    run(sys.executable, "-c", make, folder=folder)
    flags = """--range 2048,2048/ROWS --group X,Y --arg in:x.npy --arg out:y.npy:float32:2048x2048
        --param X=256,1,4,16,64 --param Y=1,4,16 --param ROWS=1,4,16,64 --budget 30 --fresh --svg"""
    run("stoker", "tune", "transpose.cl", "transpose", *flags.split(), path, folder=folder)


def classes(folder: Path, path: Path, options: argparse.Namespace) -> None:
    if options.particles is None:
        raise SystemExit("The picture of classes needs --particles.")
    flags = """--K 20 --particle_diameter 280 --ctf --zero_mask --flatten_solvent --center_classes
        --norm --scale --random_seed 1"""
    star = options.particles.resolve()
    run("stoker-class2d", "--i", star, "--o", folder / "run", *flags.split(), folder=star.parent)
    shutil.copy(folder / "run_classes.svg", path)


PICTURES: dict[str, Callable[[Path, Path, argparse.Namespace], None]] = {
    it.__name__: it for it in (floors, headline, timeline, tuning, classes)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=PICTURES)
    parser.add_argument("--output", type=Path, default=ROOT / "docs/pictures")
    parser.add_argument("--particles", type=Path, help="a STAR file, for the picture of classes")
    options = parser.parse_args()
    for name in options.names:
        with tempfile.TemporaryDirectory() as folder:
            PICTURES[name](Path(folder), options.output.resolve() / f"{name}.svg", options)


if __name__ == "__main__":
    main()
