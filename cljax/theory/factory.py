"""A function that builds a model from sizes, and the routing of parameters to it."""

import inspect
from collections.abc import Callable
from typing import Any

from cljax.common.inputs import Params
from cljax.errors import InputError
from cljax.theory.model import Model

ModelOrFactory = Model | Callable[..., Model]


class ModelFactory:
    """Wraps a factory, or a finished model, which is a factory without sizes."""

    def __init__(self, source: ModelOrFactory) -> None:
        if not isinstance(source, Model) and not callable(source):
            raise InputError(
                f"Expected a cljax.Model, or a function that returns one; got {source!r}."
            )
        self._source = (lambda: source) if isinstance(source, Model) else source
        self.sizes = inspect.signature(self._source).parameters

    def build(self, params: Params) -> tuple[Model, dict[str, Any]]:
        """The model for the sizes among `params`, and the other parameters."""
        for name, size in self.sizes.items():
            is_variadic = size.kind in (size.VAR_POSITIONAL, size.VAR_KEYWORD)
            if name not in params and size.default is size.empty and not is_variadic:
                raise InputError(
                    f"The function that builds the model needs the size {name!r}. Give it beside "
                    "the parameters. (If that function is an action, wrap it in cljax.Model.)"
                )
        sizes = {name: _plain(value) for name, value in params.items() if name in self.sizes}
        model = self._source(**sizes)
        if not isinstance(model, Model):
            raise InputError(
                f"The function that builds the model returned {model!r}, not a cljax.Model."
            )
        return model, {name: value for name, value in params.items() if name not in sizes}


def _plain(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value
