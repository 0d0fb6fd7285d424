"""From what a user types to models, parameters and options."""

import dataclasses
import os
import platform
import runpy
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import cljax
from cljax.common.settings import NAMED_STARTS
from cljax.common.text import parse_number
from cljax.errors import InputError, suggestion
from cljax.storage.files import as_path, reading

NUMERIC_OPTIONS = (
    "walkers",
    "dt",
    "t_therm",
    "t_measure",
    "imaginary_noise",
    "stabilisation",
    "piece",
    "start",
    "kernel",
    "error",
    "budget",
    "snapshots",
)
_WORDS = {"start": NAMED_STARTS, "kernel": ("auto",)}
NEVER_PARAMETERS = ("walkers", "seed", "t_therm", "t_measure")


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    params = {}
    for assignment in assignments:
        name, equals, value = (part.strip() for part in assignment.partition("="))
        if not (name and equals and value):
            raise InputError(
                f"Expected name=value, as in beta=1; got {assignment!r}. Put no spaces around the "
                "=, and quotes around a value with spaces."
            )
        if name in params:
            raise InputError(f"{name} is given twice. Remove one.")
        if name in NEVER_PARAMETERS:
            raise InputError(
                f"{name} is an option, not a parameter: write --{name.replace('_', '-')} {value}."
            )
        params[name] = parse_number(value, name)
    return params


def parse_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Keywords for the verbs, `key` included, from values that may still be text."""
    options = {name: value for name, value in given.items() if value is not None}
    for name in (*NUMERIC_OPTIONS, "seed"):
        is_named = options.get(name) in _WORDS.get(name, ())
        if isinstance(options.get(name), str) and not is_named:
            options[name] = parse_number(options[name], name)
    if isinstance(options.get("observables"), str):
        options["observables"] = [name.strip() for name in options["observables"].split(",")]
    seed = options.pop("seed", 0)
    if isinstance(seed, float) and seed.is_integer() and seed < 2**53:
        seed = int(seed)
    if type(seed) is not int or seed < 0:
        raise InputError(f"seed must be a whole number from 0 up, written in digits; got {seed!r}.")
    return options | {"key": seed}


def model_for(name: str, options: Mapping[str, Any], folder: Path = Path()) -> Any:
    """Start JAX as `options` ask, before the model's file can start it otherwise, and find it."""
    cache_compilations()
    if options.get("device") == "cpu":
        from cljax.backend.scope import local_devices

        local_devices("cpu")
    return find_model(name, folder)


def find_model(name: str, folder: Path = Path()) -> Any:
    """A built-in factory by name, or the model or factory FILE.py:NAME, relative to `folder`."""
    file, colon, attribute = name.rpartition(":")
    if not colon:
        if name.endswith(".py"):
            raise InputError(f"Say which object in the file is the model, as in {name}:model.")
        if name not in cljax.models.__all__:
            raise InputError(f"Unknown model {name!r}. {suggestion(name, cljax.models.__all__)}")
        return getattr(cljax.models, name)
    path = folder / as_path(file)
    with reading(path):
        path.read_bytes()
    sys.path.append(str(path.resolve().parent))  # for its imports of neighbouring files
    namespace = _run_file(path)
    if attribute not in namespace:
        known = [k for k, v in namespace.items() if isinstance(v, cljax.Model) or callable(v)]
        raise InputError(f"{path} defines no {attribute!r}. {suggestion(attribute, known)}")
    found = namespace[attribute]
    if isinstance(found, cljax.Model) and found.name == "model":
        return dataclasses.replace(found, name=f"{path.name}:{attribute}")
    return found


def _run_file(path: Path) -> dict[str, Any]:
    import jax

    try:
        with jax.enable_x64(True):  # so that the file's own constants are in double precision
            return runpy.run_path(str(path))
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{path} raised {type(error).__name__}: {error}") from error


def cache_compilations() -> None:
    """Keep compiled code between commands, unless the user has told JAX where to keep it."""
    if "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return
    # A folder for each host: code for one CPU can crash another that shares the home folder.
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    folder = home / "cljax" / platform.node()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return  # a read-only home, as on some compute nodes, only costs time
    # JAX 0.10 logs a false CPU mismatch at every cache hit. Real faults still raise.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import jax

    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
