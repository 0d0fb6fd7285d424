"""Compile the default programs for an H100, with no GPU, and count what they would do.

Nothing runs. Exits with 1 if a count is worse than in `counts.json`, which `--accept` rewrites.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from cljax import models
from cljax.ensemble.accumulators.accumulator import ROUND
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
    program = compiled.program
    steps, walkers = program.longest_segment, program.rows * program.block
    cost = Module(compiled.hlo).cost(rounds=steps // (program.sampler.interval * ROUND))
    counts = {
        "kernels per 16 steps": cost.launches.total() * 16 / steps,
        "bytes per component and step": cost.bytes
        / (walkers * steps * program.sampler.model.space.components),
        "waits per 1,024 steps": cost.waits * 1024 / steps,
        "bytes of spilled registers": ptx.spilled_bytes(compiled.dump),
    }
    if program.fused_steps > 1:
        by_hand = ptx.doubles_per_step_by_hand(compiled.dump)
        counts["double arithmetic, × CUDA"] = (
            ptx.doubles_per_step(compiled, cost.launches) / by_hand
        )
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
