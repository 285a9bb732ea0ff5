"""Lets `shap.TreeExplainer` and `shap.Explainer` take Stoker's models.

shap knows models by their classes, and has no way to register another. So two of its methods are
wrapped as soon as both packages are loaded, in either order. Any other model passes through the
wrappers untouched, and shap is never imported from here.
"""

import functools
import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from stoker.boost._booster import Booster


def install() -> None:
    if "shap" in sys.modules:
        _wrap(sys.modules["shap"])
    else:
        sys.meta_path.insert(0, _Finder())


class _Finder:
    """It leaves the search to the other finders, and changes only the loader that they give."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != "shap":
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    def __init__(self, real: Any) -> None:
        self._real = real

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._real
        self._real.exec_module(module)
        _wrap(module)


def _wrap(shap: ModuleType) -> None:
    explainer: Any = getattr(shap, "TreeExplainer", None)
    if not hasattr(explainer, "supports_model_with_masker"):
        # Some other module has that name.
        return
    their_init, their_test = explainer.__init__, explainer.supports_model_with_masker

    @functools.wraps(their_init)
    def init(self: Any, model: Any, *arguments: Any, **options: Any) -> None:
        # A user's subclass cannot be replaced, so shap refuses the model there as before.
        if not _is_ours(model) or type(self) is not explainer:
            their_init(self, model, *arguments, **options)
            return
        self.__class__ = importlib.import_module("stoker.boost._shap").TreeExplainer
        self.__init__(model, *arguments, **options)

    @functools.wraps(their_test)
    def supports(model: Any, masker: Any) -> Any:
        if _is_ours(model):
            return masker is None or isinstance(masker, shap.maskers.Independent)
        return their_test(model, masker)

    explainer.__init__, explainer.supports_model_with_masker = init, staticmethod(supports)


def _is_ours(model: Any) -> bool:
    """There can be no estimator before its module, which needs scikit-learn, is loaded."""
    estimator = getattr(sys.modules.get("stoker.boost._estimator"), "XGBModel", Booster)
    return isinstance(model, (Booster, estimator))
