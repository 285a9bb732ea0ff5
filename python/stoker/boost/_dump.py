"""Trees as text, in XGBoost's three forms, and as a frame."""

import json
import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import stoker
from stoker.boost._trees import _Model


@dataclass(frozen=True)
class Node:
    """A leaf has no feature, and its value is in `number`. Otherwise that is the threshold."""

    id: int
    depth: int
    number: float
    gain: float
    cover: float
    feature: str | None = None
    categories: list[int] | None = None
    is_indicator: bool = False
    yes: int = -1
    no: int = -1
    missing: int = -1

    def condition(self) -> str:
        if self.categories is not None:
            return f"{self.feature}:{{{','.join(map(str, self.categories))}}}"
        return f"{self.feature}" if self.is_indicator else f"{self.feature}<{self.number:.9g}"

    def statistics(self) -> dict[str, float]:
        return ({} if self.feature is None else {"gain": self.gain}) | {"cover": self.cover}


FeatureMap = str | os.PathLike[str]
# A tree's output, and its nodes as a walk in depth meets them.
Tree = tuple[int, list[Node]]


def features_of(model: _Model, fmap: FeatureMap) -> list[tuple[str, str]]:
    """Names and types. A feature map has a line for each feature: its number, name and type."""
    features = [(it.name or f"f{place}", it.type) for place, it in enumerate(model.features)]
    lines = Path(fmap).expanduser().read_text("utf-8-sig").splitlines() if fmap else []
    for number, line in enumerate(lines, 1):
        if cells := re.fullmatch(r"\s*(\d+)\s+(.+?)\s+(i|q|int|float|c)\s*", line):
            place = int(cells[1])
            features[place : place + 1] = [(cells[2], cells[3])]
        elif line.strip():
            raise stoker.InvalidArgument(f"{fmap}:{number} is not a number, a name and a type")
    return features


def trees_of(model: _Model, fmap: FeatureMap = "") -> list[Tree]:
    forest = json.loads(model.encode(True))["learner"]["gradient_booster"]["model"]
    features = features_of(model, fmap)
    pairs = zip(forest["tree_info"], forest["trees"], strict=True)
    return [(output, list(_nodes_of(tree, features))) for output, tree in pairs][: model.trees]


def _nodes_of(tree: dict[str, Any], features: Sequence[tuple[str, str]]) -> Iterator[Node]:
    spans = zip(tree["categories_segments"], tree["categories_sizes"], strict=True)
    sets = [tree["categories"][start : start + size] for start, size in spans]
    by_node = dict(zip(tree["categories_nodes"], sets, strict=True))
    waiting = [(0, 0)]
    while waiting:
        at, depth = waiting.pop()
        number, gain, cover = (
            float(np.float32(tree[field][at]))
            for field in ("split_conditions", "loss_changes", "sum_hessian")
        )
        left, right = tree["left_children"][at], tree["right_children"][at]
        if left == -1:
            yield Node(at, depth, number, gain, cover)
            continue
        name, kind = features[tree["split_indices"][at]]
        is_indicator = kind == "i" and 0 < number <= 1
        yes, no = (right, left) if at in by_node or is_indicator else (left, right)
        number = math.ceil(number) if kind == "int" else number
        missing = left if tree["default_left"][at] else right
        yield Node(
            at, depth, number, gain, cover, name, by_node.get(at), is_indicator, yes, no, missing
        )
        waiting += [(right, depth + 1), (left, depth + 1)]


def as_text(nodes: list[Node], with_stats: bool) -> str:
    lines = []
    for node in nodes:
        line = f"leaf={node.number:.9g}"
        if node.feature is not None:
            # A name's line breaks and quotes are escaped, so that a node stays one line.
            condition = json.dumps(node.condition(), ensure_ascii=False)[1:-1]
            line = f"[{condition}] yes={node.yes},no={node.no}"
            if not node.is_indicator or node.missing != node.no:
                line += f",missing={node.missing}"
        if with_stats:
            line += "".join(f",{name}={it:.9g}" for name, it in node.statistics().items())
        lines.append("\t" * node.depth + f"{node.id}:{line}\n")
    return "".join(lines)


def as_json(nodes: list[Node], with_stats: bool) -> str:
    open_lists: list[list[Any]] = [[]]
    for node in nodes:
        own: dict[str, Any] = {"nodeid": node.id}
        del open_lists[node.depth + 1 :]
        open_lists[-1].append(own)
        if node.feature is None:
            own["leaf"] = node.number
        else:
            condition = node.number if node.categories is None else node.categories
            own |= {"depth": node.depth, "split": node.feature, "split_condition": condition}
            own |= {"yes": node.yes, "no": node.no, "missing": node.missing}
        own |= node.statistics() if with_stats else {}
        if node.feature is not None:
            open_lists.append(own.setdefault("children", []))
    return json.dumps(open_lists[0][0], ensure_ascii=False)


@dataclass(frozen=True)
class DotStyle:
    rankdir: str = "TB"
    yes_color: str = "#FF0000"
    no_color: str = "#0000FF"
    conditions: tuple[tuple[str, Any], ...] = ()
    leaves: tuple[tuple[str, Any], ...] = ()
    graph: tuple[tuple[str, Any], ...] = ()


def as_dot(nodes: list[Node], with_stats: bool, style: DotStyle | None = None) -> str:
    def attributes(*pairs: tuple[str, Any]) -> str:
        """Dot reads a string of JSON as the same text."""
        quoted = (f"{name}={json.dumps(str(it), ensure_ascii=False)}" for name, it in pairs)
        return f"[ {' '.join(quoted)} ]"

    style = style or DotStyle()
    lines = ["digraph {", f"    graph {attributes(('rankdir', style.rankdir), *style.graph)}"]
    for node in nodes:
        label = f"leaf={node.number:.9g}" if node.feature is None else node.condition()
        if with_stats:
            label += "".join(f"\n{name}={it:.9g}" for name, it in node.statistics().items())
        more = style.leaves if node.feature is None else style.conditions
        lines.append(f"    {node.id} {attributes(('label', label), *more)}")
        ways = (node.yes, "yes", style.yes_color), (node.no, "no", style.no_color)
        for child, word, color in ways if node.feature is not None else ():
            label = f"{word}, missing" if child == node.missing else word
            lines.append(
                f"    {node.id} -> {child} {attributes(('label', label), ('color', color))}"
            )
    return "\n".join([*lines, "}"])


WRITERS: dict[str, Callable[[list[Node], bool], str]] = {
    "text": as_text,
    "json": as_json,
    "dot": as_dot,
}


def as_frame(trees: list[Tree]) -> Any:
    import pandas

    rows = []
    for tree, (output, nodes) in enumerate(trees):
        for node in sorted(nodes, key=lambda it: it.id):
            is_leaf = node.feature is None
            ways = [None if is_leaf else f"{tree}-{it}" for it in (node.yes, node.no, node.missing)]
            threshold = (
                math.nan
                if is_leaf or node.is_indicator or node.categories is not None
                else node.number
            )
            place = tree, output, node.id, f"{tree}-{node.id}"
            worth = node.number if is_leaf else node.gain, node.cover
            rows.append((*place, node.feature or "Leaf", threshold, *ways, *worth, node.categories))
    columns = "Tree Target Node ID Feature Split Yes No Missing Gain Cover Category"
    types = "Int64 Int64 Int64 string string Float64 string string string Float64 Float64 object"
    frame = pandas.DataFrame(rows, columns=columns.split())
    return frame.astype(dict(zip(frame.columns, types.split(), strict=True)))


def histogram_of(trees: list[Tree], feature: str, bins: int | None, as_pandas: bool) -> Any:
    splits = [node for _, nodes in trees for node in nodes if node.feature == feature]
    if any(node.categories is not None for node in splits):
        raise stoker.InvalidArgument(f"{feature!r} has categories, and so no thresholds")
    values = [node.number for node in splits]
    counts, edges = np.histogram(
        values, max(min(len(set(values)), len(values) if bins is None else bins), 1)
    )
    table = np.c_[edges[1:], counts][counts > 0]
    if not as_pandas:
        return table
    import pandas

    return pandas.DataFrame(table, columns=["SplitValue", "Count"])
