"""The trapezoidal rule: z′ = z + h (K(z) + K(z′))/2 + √(2h) η.

It is stable at any step for a linear drift, and then has no bias. Otherwise its stationary error
is of second order (Abdulle, Vilmart and Zygalakis, SIAM J. Numer. Anal. 52, 1600).
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from cljax.backend.fusion import computed_once, hoisted
from cljax.samplers.integrators import Dynamics, Integrator
from cljax.samplers.sampler import Info, Lift, Walker

# Of the residual, over the size of a step's noise.
_TOLERANCE = {"complex128": 1e-6, "complex64": 1e-4}
_MOST_ITERATIONS = 48


class _Equation(NamedTuple):
    """δ = known + push(z + δ)/2, to be met within the root of `allowance`."""

    z: Array
    h: Array
    known: Array
    allowance: Array


class _Guess(NamedTuple):
    """`gain` is the one number that best stands for the inverse Jacobian."""

    delta: Array
    residual: Array
    gain: Array
    is_open: Array

    @property
    def better(self) -> Array:
        return self.delta - self.gain * self.residual


@dataclass(frozen=True)
class Trapezoid(Integrator):
    """Solves for z′ by secant steps (Barzilai and Borwein), which need no second derivative.

    Where they find no solution, the walker is on its way to infinity or to a pole. It then starts
    over from its first position, which is its memory, and the step is reported.
    """

    name, order = "implicit", 2

    def init(self, z: Array, kick: Array) -> Walker:
        return Walker(z, z)

    def steps(
        self, lift: Lift, dynamics: Dynamics, walkers: Walker, noise: Array
    ) -> tuple[Walker, Info]:
        equation, guess = computed_once(lift(partial(_posed, dynamics))(walkers.z, noise))
        improved = hoisted(lift(partial(_improved, dynamics)), equation, guess)
        _, guess = lax.while_loop(
            lambda now: (now[0] < _MOST_ITERATIONS) & now[1].is_open.any(),
            lambda now: (now[0] + 1, improved(equation, now[1])),
            (0, guess),
        )
        return lift(_moved)(walkers, equation, guess)


def _posed(dynamics: Dynamics, z: Array, noise: Array) -> tuple[_Equation, _Guess]:
    """From δ = 0, whose residual is known. The first iteration then tries Euler's step."""
    push, kick, h, diffusion = dynamics.forcing(z, noise)
    allowance = _TOLERANCE[z.dtype.name] ** 2 * h * diffusion * z.size
    guess = _Guess(jnp.zeros_like(z), -push - 2 * kick, jnp.ones((), z.dtype), jnp.array(True))
    return _Equation(z, h, push / 2 + 2 * kick, allowance), guess


def _improved(dynamics: Dynamics, equation: _Equation, guess: _Guess) -> _Guess:
    """A walker that is done stays as it is, so that it does not depend on those beside it."""
    delta = computed_once(guess.better)
    push = dynamics.push(equation.z + delta, equation.h)
    residual = computed_once(delta - equation.known - push / 2)
    change = residual - guess.residual
    overlap = change.conj() * (delta - guess.delta)
    re, im, norm, size = map(
        _total, (overlap.real, overlap.imag, *map(_squares, (change, residual)))
    )
    gain = lax.complex(re / norm, im / norm)
    gain = jnp.where(jnp.isfinite(gain.real + gain.imag), gain, 1)
    new = _Guess(delta, residual, gain, size > equation.allowance)
    return jax.tree.map(partial(jnp.where, guess.is_open), new, guess)


def _moved(walker: Walker, equation: _Equation, guess: _Guess) -> tuple[Walker, Info]:
    is_solved = _total(_squares(guess.residual)) <= equation.allowance
    is_unsolved = ~is_solved & jnp.isfinite(_total(walker.z.real))  # a lost walker stays lost
    z = jnp.where(is_unsolved, walker.memory, walker.z + guess.better)
    return walker._replace(z=z), Info(unsolved=is_unsolved)


def _squares(vector: Array) -> Array:
    return vector.real**2 + vector.imag**2


def _total(terms: Array) -> Array:
    return computed_once(jnp.sum(computed_once(terms)))
