"""Counts from the kernels' own code."""

import re
import subprocess
from pathlib import Path

from experiments.gpu_inspect.compiling import TOOLKIT

_DOUBLE = re.compile(r"^\s+(?:@\S+ )?(add|sub|mul|fma|div|rcp|sqrt)\.\S*f64\b", re.M)
_BASELINE = Path(__file__).parents[1] / "bench" / "u1_cuda.cu"


def _tool(name, *arguments):
    command = [TOOLKIT / "bin" / name, "-arch=sm_90a", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True)


def spilled_bytes(dump):
    codes = (path for path in dump.glob("*.ptx") if ".entry" in path.read_text())
    reports = (_tool("ptxas", "-v", path, "-o", dump / "cubin") for path in codes)
    return sum(int(n) for each in reports for n in re.findall(r"(\d+) bytes spill st", each.stderr))


def doubles(dump, launches):
    """Double-precision arithmetic in all threads of these launches, which have no loops."""
    sequence = next(dump.glob("*thunk_sequence.txt")).read_text()
    kernels = [part for path in dump.glob("*.ptx") for part in path.read_text().split(".entry ")]
    total = 0
    for name, times in launches.items():
        name = name.replace(".", "_")
        code = next((code for code in kernels if code.startswith(f"{name}(")), "").split("\n}")[0]
        if sizes := re.search(rf" {name} grid: \[(\d+).*?threads: \[(\d+)", sequence):
            total += len(_DOUBLE.findall(code)) * int(sizes[1]) * int(sizes[2]) * times
    return total


def doubles_per_step_by_hand(folder):
    """In the longest loop of the CUDA baseline, which takes two steps."""
    _tool("nvcc", "-O3", "-ptx", _BASELINE, "-o", folder / "baseline.txt")
    code = (folder / "baseline.txt").read_text().split(".entry")[1].split("\n}")[0]
    loops = [
        code[code.index(f"{jump[1]}:") : jump.end()] for jump in re.finditer(r"bra\s+(\S+);", code)
    ]
    return len(_DOUBLE.findall(max(loops, key=len))) / 2
