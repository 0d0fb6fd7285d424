"""A periodic lattice, and the loops of links on it."""

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cljax.common.inputs import array_shape
from cljax.errors import InputError
from cljax.spaces.links import SU, Links
from cljax.spaces.matrices import group_inverse, looked_up, trace


@dataclass(frozen=True)
class Lattice:
    """A periodic lattice, with time along its first axis.

    A field on its sites has the shape (*sizes, ...). Links have the shape (dimensions, *sizes, n,
    n), and u[μ] leads from x to x + μ̂.

    Attributes:
        sizes: The number of sites along each axis.

    Example:
        >>> lattice = cljax.Lattice((4, 4))
        >>> def wilson(u, p):
        ...     return -p["beta"] * lattice.plaquettes(u).sum()
        >>> model = cljax.Model(wilson, {"S": wilson}, space=lattice.links(2))
    """

    sizes: Sequence[int]

    def __post_init__(self) -> None:
        object.__setattr__(self, "sizes", array_shape("sizes", self.sizes))
        if not self.sizes:
            raise InputError("A lattice needs at least one axis, as in cljax.Lattice((4, 4)).")

    @property
    def dimensions(self) -> int:
        return len(self.sizes)

    @property
    def volume(self) -> int:
        """The number of sites."""
        return math.prod(self.sizes)

    def links(self, n: int) -> Links:
        """SU(n) links that know their sites, for a model's `space` or `fields`."""
        heads = self._neighbours.ravel()
        ends = np.stack([np.resize(np.arange(self.volume), len(heads)), heads], axis=1)
        return Links((self.dimensions, *self.sizes), SU(n, ends))  # type: ignore[arg-type]

    def shift(self, field: Array, axis: int, steps: int = 1) -> Array:
        """At each site x, the value that `field` has at x + steps · μ̂, with μ = `axis`."""
        if field.shape[: self.dimensions] != self.sizes or axis not in range(self.dimensions):
            raise InputError(
                f"shift takes a field whose shape begins with {self.sizes}, such as u[mu], and an "
                f"axis below {self.dimensions}; got the shape {field.shape} and axis {axis!r}"
            )
        return jnp.roll(field, -steps, axis)

    @staticmethod
    def inverse(links: Array) -> Array:
        """U⁻¹ of each matrix. It stands for U†, which is not holomorphic."""
        return group_inverse(links)

    def plaquettes(self, links: Array) -> Array:
        """(Tr U_μν + Tr U_μν⁻¹) / 2n, of shape (planes, *sizes).

        U_μν(x) = U_μ(x) U_ν(x + μ̂) U_μ(x + ν̂)⁻¹ U_ν(x)⁻¹. The planes μ < ν come in the order
        (0, 1), (0, 2), …, (1, 2), ….
        """
        n = self._colours(links)
        if self.dimensions < 2:
            raise InputError("Plaquettes need a lattice of at least two dimensions")
        traces = _plaquette_traces(self, links.reshape(-1, n, n))
        return traces.reshape(-1, *self.sizes) / (2 * n)

    def polyakov_loops(self, links: Array) -> Array:
        """The products of the links along the time axis, of shape (*sizes[1:], n, n)."""
        self._colours(links)
        return functools.reduce(operator.matmul, jnp.unstack(links[0]))

    def _colours(self, links: Array) -> int:
        if links.shape[:-2] != (self.dimensions, *self.sizes):
            raise InputError(
                f"Links on this lattice have the shape {(self.dimensions, *self.sizes)} and two "
                f"more axes, as from lattice.links(n); got {links.shape}"
            )
        return links.shape[-1]

    @property
    def _neighbours(self) -> np.ndarray:
        """The number of the site x + μ̂, of shape (dimensions, volume)."""
        sites = np.arange(self.volume).reshape(self.sizes)
        return np.stack([np.roll(sites, -1, axis).ravel() for axis in range(self.dimensions)])

    @property
    def _sides(self) -> np.ndarray:
        """The numbers of U_μ(x), U_ν(x + μ̂), U_ν(x) and U_μ(x + ν̂), of shape (4, plaquettes)."""
        mu, nu = np.transpose(list(itertools.combinations(range(self.dimensions), 2)))
        here, ahead = np.arange(self.volume), self._neighbours
        sides = [(mu, here), (nu, ahead[mu]), (nu, here), (mu, ahead[nu])]
        return np.stack([(self.volume * axis[:, None] + site).ravel() for axis, site in sides])


def _halves(lattice: Lattice, links: Array, inverses: Array) -> tuple[Array, Array]:
    """The way to a plaquette's far corner, and the other way back."""
    a, b, c, d = lattice._sides
    out = looked_up(links, a) @ looked_up(links, b)
    return out, looked_up(inverses, d) @ looked_up(inverses, c)


def _both_traces(loop: Array) -> Array:
    return trace(loop) + trace(group_inverse(loop))


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _plaquette_traces(lattice: Lattice, links: Array) -> Array:
    return _both_traces(operator.matmul(*_halves(lattice, links, group_inverse(links))))


@_plaquette_traces.defjvp
def _(lattice: Lattice, primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    """With F = U_μν − U_μν⁻¹ at the near corner, a link that leaves it adds ±Tr F dU U⁻¹.

    A link that enters the far corner adds ±Tr F U⁻¹ dU, with F taken there. The terms are ordered
    by link, so that the gradient is a short sum and scatters no matrices.
    """
    (links,), (change,), sides = primals, tangents, lattice._sides
    out, back = _halves(lattice, links, inverses := group_inverse(links))

    def slope(pair: np.ndarray, loop: Array, turn: Array) -> Array:
        """Through a pair of sides, of which the first runs forwards."""
        strength, turn = loop - group_inverse(loop), jnp.swapaxes(turn, -1, -2)
        order = np.argsort(pair.ravel(), kind="stable").reshape(len(links), -1).T
        strengths = [looked_up(strength, k % len(loop)) for k in order]
        terms = jnp.concatenate([(turn * each).sum((1, 2)) for each in strengths])
        forwards, backwards = np.argsort(order.ravel()).reshape(2, -1)
        return looked_up(terms, forwards) - looked_up(terms, backwards)

    near = slope(sides[[0, 2]], loop := out @ back, change @ inverses)
    return _both_traces(loop), near + slope(sides[[1, 3]], back @ out, inverses @ change)
