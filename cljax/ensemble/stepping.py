"""One block's bursts of steps. Walkers lie along the last axis."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from cljax.arithmetic import over_walkers
from cljax.backend import fusion
from cljax.ensemble import noise
from cljax.ensemble.orders import Order, Seat
from cljax.ensemble.program import Program
from cljax.ensemble.shapes import walker_shapes
from cljax.samplers.sampler import Info, Walker

Moving = tuple[Walker, Info]  # the info is summed since the last sample
_CUTS = 6, 11  # steps that begin a GPU's kernel; XLA would cut a longer one at a worse place
_FIELD = 32  # normals in a step; a whole burst's would push the walkers out of the cache


class Stepper:
    """A burst is the sampler's `burst` of steps, after which the walkers are settled."""

    def __init__(self, program: Program, seat: Seat, order: Order) -> None:
        self.program, self.sampler, self.order = program, program.sampler, order
        self.at = seat.at._replace(stage=order.stage)
        self.first, self.length = seat.first, self.sampler.burst

    @property
    def no_info(self) -> Info:
        info = walker_shapes(self.sampler).info
        return jax.tree.map(lambda _: jnp.zeros(self.program.block, np.float32), info)

    def bursts(self, like: Walker) -> Callable[[Array, Moving], Moving]:
        """The function that takes the burst of a given number, for walkers `like` these."""
        normal = jax.ShapeDtypeStruct((*self.sampler.noise_shape, self.program.block), np.float32)
        step = fusion.hoisted(self._step, np.int32(0), normal, (like, self.no_info))
        return partial(self._on_cpu if self.program.platform == "cpu" else self._on_gpu, step)

    def _on_cpu(self, step: Callable[..., Moving], burst: Array, state: Moving) -> Moving:
        first = burst * self.length
        normals = self._normals(first, self.length)

        def turn(n: Array, state: Moving) -> Moving:
            return step(first + n.astype(np.int32), normals(n), state)

        count = jnp.minimum(self.order.steps - first, self.length).astype(np.uint32)
        walker, info = lax.fori_loop(np.uint32(0), count, turn, state)
        return self._settled(walker), info

    def _on_gpu(self, step: Callable[..., Moving], burst: Array, state: Moving) -> Moving:
        """Blocks that are done run on beside the others, and must not change."""
        first, step, is_fused = burst * self.length, jax.jit(step), self.program.is_fused
        # XLA gives each function of a single number its own kernel. So every walker gets a copy,
        # by a zero that it cannot see through.
        indices = self.first + jnp.arange(self.program.block, dtype=np.uint32)
        firsts = first + (indices == np.uint32(2**32 - 1))

        def if_due(n: Any, new: Any, old: Any) -> Any:
            return jax.tree.map(partial(jnp.where, firsts + n < self.order.steps), new, old)

        def turn(n: Any, state: Moving) -> Moving:
            normals = self._normals((firsts if is_fused else first) + n - n % 2, 2)
            return if_due(n, step(first + n, normals(n % 2), state), state)

        if is_fused:
            for n in range(self.length):
                state = turn(n, fusion.barrier(state) if n in _CUTS else state)
        else:
            state = _repeated(self.length, turn, state)
        return if_due(0, self._settled(state[0]), state[0]), state[1]

    def _normals(self, first: Array, count: int) -> Callable[[Any], Array]:
        """The noise of each of `count` steps. Both that and the `first` of them are even.

        Normals come in pairs. Two steps share those of a few variables, and a field splits its own.
        """
        shape, walkers = self.sampler.noise_shape, self.program.block
        pairs = partial(noise.normal_pairs, self.order.key, self.first, walkers)
        first, size = first + self.order.skipped * self.order.interval, math.prod(shape)

        def of_field(n: Any) -> Array:
            own = pairs(first + jnp.asarray(n, np.int32), ((size + 1) // 2,)).ravel()
            halves = jnp.where(lax.iota(np.int32, 2)[:, None] == 0, own.real, own.imag)
            return fusion.computed_once(halves).reshape(-1, walkers)[:size].reshape(*shape, walkers)

        if size >= _FIELD:
            return of_field
        drawn = pairs(lax.div(first, np.int32(count)), (count // 2, *shape))
        return lambda n: jnp.where(n % 2 == 0, drawn[n // 2].real, drawn[n // 2].imag)

    def _step(self, number: Array, normal: Array, state: Moving) -> Moving:
        stage = self.order.stage
        stage = stage._replace(progress=stage.progress + (number + 1) * self.order.pace)
        at = self.at._replace(stage=stage)
        walker, info = self.sampler.steps(over_walkers, state[0], normal, at)
        return walker, jax.tree.map(jnp.add, state[1], info)

    def _settled(self, walker: Walker) -> Walker:
        for each in self.sampler.stabilisers:
            once = over_walkers(each)
            walker = lax.fori_loop(0, each.repeats, lambda _, now, once=once: once(now), walker)
        return walker._replace(z=over_walkers(self.sampler.model.space.settle)(walker.z))


def _repeated(count: int, body: Callable[[Any, Any], Any], state: Any) -> Any:
    """`fori_loop` with a single counter, where JAX's own would keep two."""
    return lax.while_loop(
        lambda now: now[0] < count, lambda now: (now[0] + 1, body(*now)), (np.int32(0), state)
    )[1]
