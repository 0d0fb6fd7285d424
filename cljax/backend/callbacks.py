"""Make a model's calls back into Python work for many walkers, in double precision."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.core import ClosedJaxpr, JaxprEqn

from cljax.backend import jaxprs

PRIMITIVES = {"pure_callback", "debug_callback", "debug_print"}
_TAKES_BATCHES = {"expand_dims", "broadcast_all", "legacy_vectorized"}


def vectorisable(closed: ClosedJaxpr) -> ClosedJaxpr:
    """One walker's jaxpr, with all derivatives taken, ready for `vmap`."""
    return jaxprs.rewritten(closed, _rule)


def _rule(equation: JaxprEqn) -> jaxprs.Replacement | None:
    if equation.primitive.name == "pure_callback":
        return lambda *arguments: _call_with_words(equation.params, arguments)
    if equation.primitive.name in PRIMITIVES:  # `vmap` would compile a copy for each walker
        return jax.custom_batching.sequential_vmap(
            lambda *arguments: equation.primitive.bind(*arguments, **equation.params)
        )
    return None


def _call_with_words(params: dict[str, Any], arguments: Sequence[Array]) -> list[Array]:
    """XLA calls back on its own threads, where JAX would round all numbers to single precision."""
    inputs = [jax.ShapeDtypeStruct(argument.shape, argument.dtype) for argument in arguments]
    outputs = params["result_avals"]
    function, shapes = params["callback"], [jax.eval_shape(_words, aval) for aval in outputs]
    if params["vmap_method"] not in _TAKES_BATCHES:
        function = _one_by_one(function, inputs, outputs)

    def on_host(*packed: Array) -> list[np.ndarray]:
        arrays = [
            np.array(p, order="C").view(a.dtype)[..., 0]
            for p, a in zip(packed, inputs, strict=True)
        ]
        with jax.enable_x64(True), np.errstate(all="ignore"):
            results = zip(function(*arrays), outputs, shapes, strict=True)
            return [np.array(r, a.dtype, order="C")[..., None].view(s.dtype) for r, a, s in results]

    method = "expand_dims" if params["vmap_method"] == "expand_dims" else "broadcast_all"
    results = jax.pure_callback(on_host, shapes, *map(_words, arguments), vmap_method=method)
    return [_numbers(result, aval.dtype) for result, aval in zip(results, outputs, strict=True)]


def _one_by_one(function: Callable[..., Any], inputs: Any, outputs: Any) -> Callable[..., Any]:
    """A loop in Python, which is far cheaper than a callback for each walker."""

    def looped(*arrays: np.ndarray) -> list[np.ndarray]:
        batch = arrays[0].shape[: arrays[0].ndim - len(inputs[0].shape)] if arrays else ()
        rows = [function(*(array[*index, ...] for array in arrays)) for index in np.ndindex(batch)]
        columns = zip(zip(*rows, strict=True), outputs, strict=True)
        return [np.reshape(column, (*batch, *aval.shape)) for column, aval in columns]

    return looped


def _is_wide(dtype: np.dtype) -> bool:
    return dtype.itemsize > 4


def _words(array: Array) -> Array:
    """Shape (*shape, words): the memory of wide numbers, in 32 bits at a time."""
    if not _is_wide(array.dtype):
        return array[..., None]
    if jnp.iscomplexobj(array):
        return jnp.concatenate([_words(array.real), _words(array.imag)], axis=-1)
    bits = lax.bitcast_convert_type(array, np.uint64)
    return jnp.stack([bits, bits >> 32], axis=-1).astype(np.uint32)


def _numbers(words: Array, dtype: np.dtype) -> Array:
    if not _is_wide(dtype):
        return words[..., 0]
    if dtype.kind == "c":
        real = np.finfo(dtype).dtype
        return lax.complex(*(_numbers(half, real) for half in jnp.split(words, 2, axis=-1)))
    low, high = jnp.unstack(words.astype(np.uint64), axis=-1)
    return lax.bitcast_convert_type(low | high << 32, dtype)
