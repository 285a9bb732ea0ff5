"""A table's columns as a model's features: their names, types and categories."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import stoker
from stoker.boost import _frames
from stoker.boost._arrays import is_frame
from stoker.boost._trees import _Feature

# For each column that might have names, those, or None if it holds numbers.
Names = dict[int, list[Any] | None]
_MOST_NAMES = 100_000
_TYPE_OF_KIND = {"i": "int", "u": "int", "b": "i"}


class Categories:
    """The categories of each feature, from `get_categories`.

    As a matrix's `feature_types`, they take the place of those that its frame has.
    """

    def __init__(self, features: Sequence[_Feature]) -> None:
        self._columns = [it.name or str(place) for place, it in enumerate(features)]
        self._names: Names = {
            place: names for place, it in enumerate(features) if (names := names_of(it))
        }

    def empty(self) -> bool:
        return not self._names

    def to_arrow(self) -> list[tuple[str, Any]]:
        """Each feature's name, with an array of its categories or None."""
        import pyarrow

        return [
            (column, pyarrow.array(self._names[place]) if place in self._names else None)
            for place, column in enumerate(self._columns)
        ]


Types = Sequence[str] | Categories | None


def names_of(feature: _Feature) -> list[Any]:
    """A model of XGBoost's may have cut a name in the middle of a character."""
    texts = [it.decode(errors="replace") for it in feature.categories]
    return [int(it) for it in texts] if feature.has_integer_names else texts


def names_in(data: Any, types: Types) -> Names:
    if not is_frame(data):
        return {}
    if isinstance(types, Categories) and not types.empty():
        if len(types._columns) != data.shape[1]:
            raise stoker.InvalidArgument(
                f"the categories are of {len(types._columns)} features, and the data has "
                f"{data.shape[1]}"
            )
        return types._names
    declared = [] if types is None or isinstance(types, Categories) else types
    codes = {place for place, kind in enumerate(declared) if kind == "c"}
    return {
        place: _frames.names_in(data.iloc[:, place], place in codes)
        for place, dtype in enumerate(data.dtypes)
        if _frames.may_have_names(dtype)
    }


def features_of(
    data: Any, columns: Sequence[str] | None, types: Types, categories: Names
) -> list[_Feature]:
    width = data.shape[1]
    if isinstance(types, Categories):
        categories, types = categories or types._names, None
    if types is None and is_frame(data):
        types = [_TYPE_OF_KIND.get(it.kind, "float") for it in data.dtypes]
    names, types = columns or [""] * width, types or [""] * width
    if len(names) != width or len(types) != width:
        raise stoker.InvalidArgument(f"the feature names and types must be {width} each")
    if columns and (len(set(names)) != width or "" in names):
        raise stoker.InvalidArgument("each feature needs a name of its own")
    features = [_Feature(name, kind, [], False) for name, kind in zip(names, types, strict=True)]
    for place, values in categories.items():
        if values is None:
            continue
        texts = _frames.as_texts(values)
        if len(texts) > _MOST_NAMES:
            raise stoker.InvalidArgument(
                f"column {names[place]!r} has over {_MOST_NAMES} different names; drop it"
            )
        are_integers = bool(values) and all(type(it) is int and abs(it) < 2**63 for it in values)
        features[place] = _Feature(names[place], "c", texts, are_integers)
    return features


def places_of(features: Sequence[_Feature], columns: Sequence[str] | None) -> list[int] | None:
    """Which column each feature is, if both sides have names and they are not the same."""
    if not columns or not features[0].name:
        return None
    places = {name: place for place, name in enumerate(columns)}
    if absent := [feature.name for feature in features if feature.name not in places]:
        raise stoker.InvalidArgument(f"the data lacks the model's feature {absent[0]!r}")
    if len(places) != len(columns):
        counts = Counter(columns)
        if twice := [feature.name for feature in features if counts[feature.name] > 1]:
            raise stoker.InvalidArgument(f"the data has several columns named {twice[0]!r}")
    wanted = [places[feature.name] for feature in features]
    return None if wanted == list(range(len(columns))) else wanted
