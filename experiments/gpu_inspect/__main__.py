"""Compile the default programs for an H100, with no GPU, and count what they would do.

Nothing runs. Exits with 1 if a count is worse than in `counts.json`, which `--accept` rewrites.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from cljax import models
from experiments.bench.throughput import BOSE, LINK, PAPERS_FOUR
from experiments.gpu_inspect import ptx
from experiments.gpu_inspect.compiling import for_h100
from experiments.gpu_inspect.hlo import Module
from experiments.tables import print_table

COUNTS = Path(__file__).with_name("counts.json")
RUNS = {
    "U(1) link": (models.u1_link, LINK, {"walkers": 2**22, "observables": PAPERS_FOUR}),
    "Bose gas, 4⁴": (models.bose_gas, BOSE, {"walkers": 2**12}),
    "SU(3), 4⁴": (models.yang_mills, {"beta": 5.9}, {"walkers": 2**8}),
}


def counted(compiled):
    program, legs = compiled.program, compiled.legs.values()
    steps, walkers = program.longest_segment, program.rows * program.block
    costs = [(leg.calls, Module(leg.hlo).cost()) for leg in legs]
    kernels = sum(calls * cost.launches.total() for calls, cost in costs)
    moved = (
        sum(calls * cost.bytes for calls, cost in costs) / program.sampler.model.space.components
    )
    waits = 1 + sum(calls * cost.waits for calls, cost in costs)  # the last is for the report
    counts = {
        "kernels per 16 steps": kernels * 16 / steps,
        "bytes per component and step": moved / (walkers * steps),
        "waits per 1,024 steps": waits * 1024 / steps,
        "atomic adds to one address": compiled.crowding,
        "bytes of spilled registers": sum(ptx.spilled_bytes(leg.dump) for leg in legs),
    }
    if program.is_fused:
        advance = compiled.legs["advance"]
        ours = ptx.doubles(advance.dump, Module(advance.hlo).cost().launches)
        by_hand = ptx.doubles_per_step_by_hand(advance.dump)
        counts["double arithmetic, × CUDA"] = ours / (walkers * program.sampler.burst) / by_hand
    return {name: round(count, 2) for name, count in counts.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accept", action="store_true", help="keep these counts as the limits")
    accept, found, seconds = parser.parse_args().accept, {}, {}
    for label, run in RUNS.items():
        with tempfile.TemporaryDirectory() as folder:
            compiled = for_h100(*run, Path(folder))
            found[label], seconds[label] = counted(compiled), f"{compiled.seconds:.0f}"
    rows = [(name, *(each.get(name, "") for each in found.values())) for name in found["U(1) link"]]
    print_table(["", *RUNS], [*rows, ("CPU seconds to compile", *seconds.values())])
    if accept:
        COUNTS.write_text(json.dumps(found, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    worse = [
        f"{label}: {name} rose from {limit} to {found[label][name]}."
        for label, limits in json.loads(COUNTS.read_text(encoding="utf-8")).items()
        for name, limit in limits.items()
        if found[label][name] > limit
    ]
    sys.exit("\n".join(worse) or None)


if __name__ == "__main__":
    main()
