"""Control variates: Schwinger–Dyson residuals, summed beside the observables."""

import math
from dataclasses import dataclass
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cljax.arithmetic import over_walkers
from cljax.backend.fusion import computed_once
from cljax.common.inputs import Params
from cljax.ensemble.accumulators.accumulator import Accumulator, Sample
from cljax.ensemble.accumulators.probing import probing_signs, turns_per_sample
from cljax.records.sums import Controls
from cljax.records.traits import Traits
from cljax.samplers.drift import action_and_drift
from cljax.samplers.hybrid import FEW_COMPONENTS
from cljax.samplers.identities import second_order
from cljax.theory.derivatives import is_piecewise, is_plainly_entire
from cljax.theory.tracing import TracedModel

_MOST_COLUMNS = 16  # of observables, whose gradients serve as fields

_Totals = tuple[list[Array], list[Array]]


@dataclass(frozen=True)
class ControlAccumulator(Accumulator):
    """The space's own residuals, and then L g for its harmonics and the observables in `names`."""

    kind = Controls
    model: TracedModel
    names: tuple[str, ...]

    @classmethod
    def choosing(cls, model: TracedModel, traits: Traits) -> Self:
        """The identity of an observable needs it smooth, with no pole beside the walkers."""
        sizes = {name: math.prod(shape) for name, shape in model.shapes.items()}
        columns = np.split(np.arange(model.column_count), np.cumsum(list(sizes.values()))[:-1])
        usable = [
            name
            for (name, each), own in zip(model.undeformed.observables.items(), columns, strict=True)
            if traits.is_smooth(own) and traits.differentiable[own].all() and not is_piecewise(each)
            if is_plainly_entire(each) or not model.space.is_flat  # U⁻¹ is no pole
        ]
        usable.sort(key=sizes.__getitem__)
        count = np.count_nonzero(np.cumsum([sizes[name] for name in usable]) <= _MOST_COLUMNS)
        return cls(model, tuple(usable[:count]))

    def zeros(self, walkers: int) -> _Totals:
        model, space = self.model, self.model.space
        z, step = (jax.ShapeDtypeStruct(s, model.dtype) for s in (space.shape, space.tangent_shape))
        shapes = (
            jax.eval_shape(space.identities, z, step, step, step),
            jax.eval_shape(self._operated, z, step, step, model.signature),
        )
        return jax.tree.map(lambda each: jnp.zeros((*each.shape, walkers), complex), shapes)

    def add(self, totals: _Totals, sample: Sample) -> _Totals:
        space, params = self.model.space, sample.at.params
        phase = 1 if sample.weight.phase is None else sample.weight.phase
        weight = (sample.time * phase).astype(complex)
        centre, unit = (
            jnp.asarray(a).reshape(space.tangent_shape).astype(sample.at.dt.dtype)
            for a in (sample.frame.usual_x, sample.frame.unit_x)
        )
        centre = self.model.placed(centre.astype(self.model.dtype), params)
        z, drift = self._place_and_drift(sample)

        def with_own(totals: list[Array], z: Array, drift: Array, weight: Array) -> list[Array]:
            return _added(totals, weight, space.identities(z, drift, centre, unit))

        def with_operator(
            totals: list[Array], z: Array, drift: Array, weight: Array, signs: Array
        ) -> list[Array]:
            return _added(totals, weight, self._operated(z, drift, signs, params))

        def probe(turn: Array, totals: list[Array]) -> list[Array]:
            fixed = sample.signs(jnp.zeros((), np.int32))[0]
            signs = computed_once(probing_signs(fixed, sample.number * turns + turn))
            return over_walkers(with_operator)(totals, z, drift, weight / turns, signs)

        (own, others), turns = totals, turns_per_sample(space.components)
        return (
            over_walkers(with_own)(own, z, drift, weight),
            others and lax.fori_loop(0, turns, probe, others),
        )

    def finish(self, totals: _Totals, last: Sample) -> Controls:
        rows = [part.reshape(-1, len(last.alive)) for part in jax.tree.leaves(totals)]
        return Controls(last.by_batch(jnp.concatenate(rows or [jnp.zeros((1, len(last.alive)))])))

    def _operated(self, z: Array, drift: Array, signs: Array, params: Params) -> list[Array]:
        """L g. In a field, L O comes again with a kernel that weighs the modes otherwise."""
        space, across = self.model.space, signs.astype(z.dtype)
        observables = [self.model.undeformed.observables[name] for name in self.names]

        def every(z: Array) -> list[Array]:
            return [each(z, params) for each in observables] + space.harmonics(z)

        def scalars(z: Array) -> list[Array]:
            return [each(z, params) for each in observables[:4] if not each.shape]

        terms = second_order(space, every, z, across, drift)
        if not space.is_flat or space.components <= FEW_COMPONENTS:
            return terms
        return terms + second_order(
            space, scalars, z, _smoothed(signs).astype(z.dtype), _smoothed(_smoothed(drift))
        )

    def _place_and_drift(self, sample: Sample) -> tuple[Array, Array]:
        """In the user's variables, and without a kernel."""
        model, force = self.model, sample.weight.force
        if sample.sampler.sampling.is_complex and force.factor is None:
            return sample.z, force.drift

        def of_walker(x: Array) -> tuple[Array, Array]:
            z = model.placed(sample.sampler.position(x), sample.at.params)
            return z, action_and_drift(model.undeformed, z, sample.at.params)[1]

        return computed_once(over_walkers(of_walker)(sample.z))


def _smoothed(step: Array) -> Array:
    """A symmetric map that favours long waves."""
    axes = [axis for axis, size in enumerate(step.shape) if size > 2]
    neighbours = sum(jnp.roll(step, shift, axis) for axis in axes for shift in (1, -1))
    return computed_once(step + neighbours / (4 * len(axes) or 1))


def _added(totals: list[Array], weight: Array, terms: list[Array]) -> list[Array]:
    return [total + weight * term for total, term in zip(totals, terms, strict=True)]
