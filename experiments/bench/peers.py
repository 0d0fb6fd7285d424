"""What cljax is timed against. Each peer returns a function that gives walker-steps per second."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

HERE = Path(__file__).parent


def timed(function, work):
    """Compile by a first call, and then time each later one."""
    jax.block_until_ready(function())

    def rate():
        began = time.perf_counter()
        jax.block_until_ready(function())
        return work / (time.perf_counter() - began)

    return rate


def plain_jax(model, params, walkers, steps, dt=0.01, dtype=np.complex128):
    """jit(vmap(scan)) of Euler steps, with jax.grad and a key per walker. Nothing is measured."""
    real = np.finfo(dtype).dtype
    if model.group is None:
        start, tangent = np.full(model.shape, 0.1, dtype), model.shape

        def move(z, delta):
            return z + delta

        nudge = move
    else:
        start, tangent = (
            np.broadcast_to(np.eye(3, dtype=dtype), (*model.shape, 3, 3)),
            (*model.shape, 8),
        )
        generators = 1j * _su3_generators()

        def nudge(z, delta):
            return z + jnp.tensordot(delta, generators, 1) @ z

        def move(z, delta):
            element, moved = jnp.tensordot(delta, generators, 1), z
            for k in range(6, 0, -1):  # the same series as cljax's, and far cheaper than expm
                moved = z + element @ moved / k
            return moved

    def step(z, key):
        gradient = jax.grad(lambda d: model.action(nudge(z, d), params), holomorphic=True)
        noise = (2 * dt) ** 0.5 * jax.random.normal(key, tangent, real)
        return move(z, noise - dt * gradient(jnp.zeros(tangent, dtype))), None

    def walk(key):
        return jax.lax.scan(step, jnp.asarray(start), jax.random.split(key, steps))[0]

    run, keys = jax.jit(jax.vmap(walk)), jax.random.split(jax.random.key(0), walkers)
    return timed(lambda: run(keys), walkers * steps)


def _su3_generators():
    """An orthonormal basis of the traceless Hermitian matrices, with Tr λₐλ_b = 2δₐ_b."""
    units = np.eye(9).reshape(9, 3, 3)
    upper = [unit for unit in units if np.triu(unit, 1).any()]
    basis = [c * unit + np.conj(c) * unit.T for unit in upper for c in (1, 1j)]
    return np.array([*basis, np.diag([1, -1, 0]), np.diag([1, 1, -2]) / 3**0.5])


def diffrax_euler(model, params, walkers, steps, dt=0.01):
    """On (x, y), since diffrax does not vouch for complex states."""
    import diffrax

    def drift(t, state, args):
        force = -jax.grad(model.action, holomorphic=True)(state[0] + 1j * state[1], params)
        return jnp.stack([force.real, force.imag])

    def walk(key):
        noise = diffrax.ControlTerm(
            lambda *_: jnp.array([2**0.5, 0]), diffrax.UnsafeBrownianPath((), key)
        )
        terms = diffrax.MultiTerm(diffrax.ODETerm(drift), noise)
        return diffrax.diffeqsolve(
            terms,
            diffrax.Euler(),
            0,
            steps * dt,
            dt,
            jnp.zeros(2),
            adjoint=diffrax.ForwardMode(),
            max_steps=steps + 1,
        ).ys

    run, keys = jax.jit(jax.vmap(walk)), jax.random.split(jax.random.key(0), walkers)
    return timed(lambda: run(keys), walkers * steps)


def numba_u1(params, walkers, steps, dt=0.01):
    """A hand-derived drift, with prange over walkers."""
    import numba

    @numba.njit(parallel=True, fastmath=True, error_model="numpy")
    def run(beta, kappa, mu):
        ends = np.empty(walkers, np.complex128)
        for walker in numba.prange(walkers):
            z = 0j
            for _ in range(steps):
                shifted = z - 1j * mu
                det = 1 + kappa * np.cos(shifted)
                inverse = det.conjugate() * (1 / (det.real**2 + det.imag**2))  # never raises
                drift = -beta * np.sin(z) - kappa * np.sin(shifted) * inverse
                z += dt * drift + (2 * dt) ** 0.5 * np.random.standard_normal()
            ends[walker] = z
        return ends

    return timed(lambda: run(*(float(params[k]) for k in ("beta", "kappa", "mu"))), walkers * steps)


def compiled(command, source, *libraries):
    """Build a program beside this file. It prints its rate first. None if there is no compiler."""
    if shutil.which(command[0]) is None:
        return None
    folder = tempfile.TemporaryDirectory()
    subprocess.run(
        [*command, HERE / source, "-o", Path(folder.name) / "peer", *libraries], check=True
    )

    def rate(*arguments):
        return float(
            subprocess.check_output([Path(folder.name) / "peer", *map(str, arguments)]).split()[0]
        )

    return rate


def vectorised_c(single=False):
    flags = ["-O3", "-march=native", "-ffast-math", "-fopenmp", *["-DSINGLE"] * single]
    return compiled(["gcc", *flags], "u1_simd.c", "-lm")


def lattice_cpp():
    """Its rate takes the theory, "bose" or "su3"."""
    return compiled(["g++", "-O3", "-march=native", "-ffast-math", "-fopenmp"], "lattice_simd.cpp")


def cuda_kernel(single=False):
    return compiled(["nvcc", "-O3", "-arch=native", *["-DSINGLE"] * single], "u1_cuda.cu")
