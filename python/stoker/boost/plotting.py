"""Pictures of a model. They need Matplotlib, and those of trees Graphviz."""

import io
from collections.abc import Mapping
from typing import Any

import stoker
from stoker.boost import _dump
from stoker.boost._booster import Booster

__all__ = ["plot_importance", "plot_tree", "to_graphviz"]


def plot_importance(
    booster: Any,
    *,
    ax: Any = None,
    height: float = 0.2,
    xlim: tuple[float, float] | None = None,
    ylim: tuple[float, float] | None = None,
    title: str | None = "Feature importance",
    xlabel: str | None = "Importance score",
    ylabel: str | None = "Features",
    fmap: str = "",
    importance_type: str = "weight",
    max_num_features: int | None = None,
    grid: bool = True,
    show_values: bool = True,
    values_format: str = "{v}",
    **kwargs: Any,
) -> Any:
    """Of a booster, an estimator, or scores by name. Further arguments go to `barh`."""
    is_scores = isinstance(booster, Mapping)
    scores = booster if is_scores else _booster_of(booster).get_score(fmap, importance_type)
    if not scores:
        raise stoker.InvalidArgument("the model has no splits, so no feature is important")
    names = sorted(scores, key=scores.__getitem__)[-(max_num_features or len(scores)) :]
    values, places, ax = [scores[name] for name in names], range(len(names)), ax or _new_axes()
    bars = ax.barh(places, values, align="center", height=height, **kwargs)
    if show_values:
        ax.bar_label(bars, [values_format.format(v=value) for value in values], padding=2)
    ax.set_yticks(places, names, parse_math=False)
    ax.set(xlim=xlim or (0, max(values) * 1.1), ylim=ylim or (-1, len(names)))
    ax.set(title=title, xlabel=xlabel, ylabel=ylabel)
    ax.grid(grid)
    return ax


def to_graphviz(
    booster: Any,
    *,
    fmap: str = "",
    num_trees: int | None = None,
    rankdir: str | None = None,
    yes_color: str | None = None,
    no_color: str | None = None,
    condition_node_params: Mapping[str, Any] | None = None,
    leaf_node_params: Mapping[str, Any] | None = None,
    with_stats: bool = False,
    tree_idx: int = 0,
    **kwargs: Any,
) -> Any:
    """One tree as a `graphviz.Source`. `num_trees` is an older name of `tree_idx`."""
    import graphviz

    style = _dump.DotStyle(
        rankdir or _dump.DotStyle.rankdir,
        yes_color or _dump.DotStyle.yes_color,
        no_color or _dump.DotStyle.no_color,
        *(tuple((it or {}).items()) for it in (condition_node_params, leaf_node_params, kwargs)),
    )
    trees = _dump.trees_of(_booster_of(booster)._fitted(), fmap)
    _, nodes = trees[tree_idx if num_trees is None else num_trees]
    return graphviz.Source(_dump.as_dot(nodes, with_stats, style))


def plot_tree(booster: Any, *, ax: Any = None, **options: Any) -> Any:
    """The options are those of `to_graphviz`."""
    import matplotlib.image

    picture = to_graphviz(booster, **options).pipe(format="png")
    ax = ax or _new_axes()
    ax.imshow(matplotlib.image.imread(io.BytesIO(picture)))
    ax.axis("off")
    return ax


def _booster_of(model: Any) -> Booster:
    return model if isinstance(model, Booster) else model.get_booster()


def _new_axes() -> Any:
    import matplotlib.pyplot

    return matplotlib.pyplot.subplots()[1]
