"""The compiled loop: blocks of walkers run one segment, and return their batch sums."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cljax.arithmetic import over_walkers
from cljax.ensemble import diagnostics, measure, noise
from cljax.ensemble.program import INTERVAL, ROUND, SAMPLE, Block, Program
from cljax.records.record import TAIL_BINS
from cljax.samplers.cooling import cool, unit_determinant
from cljax.samplers.drift import Force
from cljax.samplers.langevin import Walker
from cljax.spaces.space import Links

COOLING_STEPS = 4  # in each interval
GPU_UNROLL = 4


class Output(NamedTuple):
    """The walkers after a segment, their sums, and a look at the first few of them."""

    walker: Walker
    sums: dict[str, Array]
    sample: dict[str, Array]


class _Carry(NamedTuple):
    walker: Walker
    here: Force
    totals: measure.Totals
    drift_counts: Array


def run_blocks(program: Program, blocks: Block) -> Output:
    """Run `program.rows` blocks, stacked along the first axis of every input."""
    if program.platform == "cpu":  # one block at a time stays in cache
        return lax.map(lambda block: _Segment(program, block, block).run(), blocks)
    longest = blocks._replace(steps=blocks.steps.max(), checking=blocks.checking.max())
    return jax.vmap(lambda block: _Segment(program, block, longest).run())(blocks)


class _Segment:
    """One block's segment: rounds of intervals of steps. `bounds` gives the loops' lengths."""

    def __init__(self, program: Program, block: Block, bounds: Block) -> None:
        self.program, self.block, self.bounds = program, block, bounds
        self.on_cpu = program.platform == "cpu"
        self.indices = block.first + jnp.arange(program.block, dtype=np.uint32)
        self.is_real_walker = jnp.arange(program.block) < block.count
        self.force = over_walkers(jax.jit(lambda z: program.process.force(z, block.at)))
        self.step = over_walkers(partial(program.process.step, at=block.at))

    def run(self) -> Output:
        program, walker = self.program, self.block.walker
        carry = _Carry(
            walker,
            _zeros(jax.eval_shape(self.force, walker.z)),
            measure.empty_totals(program),
            jnp.zeros(TAIL_BINS, np.int32),
        )
        checks = diagnostics.empty_sums(program) if program.checks else {}
        rounds = _ceil_div(self.bounds.steps, INTERVAL * ROUND)
        carry, checks = lax.fori_loop(np.int32(0), rounds, self._round, (carry, checks))

        # A lost walker takes its whole segment with it: its last samples are part of the blow-up.
        alive = self._alive(carry.walker.z)
        sums = measure.batch_sums(program, carry.totals, alive) | checks
        sums["alive"] = alive.sum()
        if program.checks:
            sums["drift_counts"] = carry.drift_counts
        noise_scale = over_walkers(_noise_scale)(carry.here)
        sample = {"z": carry.walker.z, "drift": carry.here.drift, "noise_scale": noise_scale}
        return Output(carry.walker, sums, {k: v[..., :SAMPLE] for k, v in sample.items()})

    def _round(self, index: Array, state: tuple[_Carry, Any]) -> tuple[_Carry, Any]:
        carry, checks = state
        last = jnp.minimum((index + 1) * ROUND, _ceil_div(self.bounds.steps, INTERVAL))
        carry = lax.fori_loop(index * ROUND, last, self._interval, carry)
        if not self.program.checks:
            return carry, checks

        def check(_: Array, sums: diagnostics.Sums) -> diagnostics.Sums:
            shape, z = self.program.model.space.tangent_shape, carry.walker.z
            signs = noise.random_signs(self.block.key, self.indices, index, shape)
            span = self._span(index, INTERVAL * ROUND)
            return diagnostics.add_block(
                self.program, self.block, span, sums, z, carry.here, self._alive(z), signs
            )

        # A loop of no or one turn is a branch that updates the sums in place.
        return carry, lax.fori_loop(np.int32(0), self.bounds.checking, check, checks)

    def _interval(self, index: Array, carry: _Carry) -> _Carry:
        program, at, span = self.program, self.block.at, self._span(index, INTERVAL)
        walker = self._steps(index, span, carry.walker)
        z = self._only_if(span > 0, self._settle(walker.z), walker.z)
        here = self._stored(self.force, z)
        waves = self._stored(over_walkers(partial(measure.unit_waves, program)), z)
        add_sample = partial(measure.add_sample, program, at, span.astype(np.float64))
        totals = over_walkers(add_sample)(carry.totals, z, here, waves)
        z = over_walkers(self._marked_if_lost)(z, here)
        counts = carry.drift_counts
        if program.checks:
            counts = diagnostics.count_drift(counts, here, at.dt, self._alive(z) & (span > 0))
        return _Carry(walker._replace(z=z), here, totals, counts)

    def _steps(self, index: Array, span: Array, walker: Walker) -> Walker:
        shape = (INTERVAL // 2, *self.program.process.noise_shape)
        normals = noise.normal_pairs(self.block.key, self.indices, index, shape)

        def step(n: Array, walker: Walker) -> Walker:
            pair = normals[n // 2]
            normal = jnp.where(n % 2 == 0, pair.real, pair.imag)
            # With a fixed step, one number's drift has one user, and is best fused with it.
            is_fused = walker.z.ndim == 1 and not self.program.process.reuses_force
            here = self.force(walker.z) if is_fused else self._stored(self.force, walker.z)
            moved = self.step(walker, here, normal)
            return self._only_if(n < span, moved, walker)

        if self.on_cpu:
            return lax.fori_loop(np.uint32(0), span.astype(np.uint32), step, walker)
        # On a GPU a loop of unknown length would wait for the host at every turn.
        counters = jnp.arange(INTERVAL, dtype=np.uint32)
        return lax.scan(lambda w, n: (step(n, w), None), walker, counters, unroll=GPU_UNROLL)[0]

    def _settle(self, z: Array) -> Array:
        space = self.program.model.space
        if not isinstance(space, Links):
            return over_walkers(space.wrap)(z)
        if self.program.cooling:
            z = lax.fori_loop(
                0, COOLING_STEPS, lambda _, z: over_walkers(partial(cool, space))(z), z
            )
        return over_walkers(unit_determinant)(z)

    def _marked_if_lost(self, z: Array, here: Force) -> Array:
        """NaN for a walker whose drift overflowed: it would stand still at a step of zero."""
        size = jnp.max(jnp.abs(here.drift.real) + jnp.abs(here.drift.imag))
        return jnp.where(size * jnp.sqrt(self.block.at.dt) < 1e18, z, np.nan)

    def _alive(self, z: Array) -> Array:
        finite = over_walkers(lambda z: jnp.isfinite(z.real + z.imag).all())(z)
        return finite & self.is_real_walker

    def _span(self, index: Array, length: int) -> Array:
        """How many of this block's steps fall in stretch number `index`."""
        return jnp.clip(self.block.steps - index * length, 0, length)

    def _only_if(self, is_due: Array, new: Any, old: Any) -> Any:
        """On a GPU, blocks that are done run on beside the others, and must not change."""
        return new if self.on_cpu else jax.tree.map(partial(jnp.where, is_due), new, old)

    def _stored(self, function: Callable[[Array], Any], z: Array) -> Any:
        """`function(z)`, computed once. On the CPU, XLA would copy it into each of its users."""
        return lax.optimization_barrier(function(z)) if self.on_cpu else function(z)


def _noise_scale(here: Force) -> Array:
    """The mean variance of H η over the components."""
    if here.factor is None:
        return jnp.ones(())
    square = jnp.abs(here.factor) ** 2
    return square.sum() / here.drift.size if square.shape else square


def _zeros(shapes: Any) -> Any:
    return jax.tree.map(lambda shape: jnp.zeros(shape.shape, shape.dtype), shapes)


def _ceil_div(a: Array, b: int) -> Array:
    return (a + b - 1) // b
