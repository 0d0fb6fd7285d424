"""Remedies, of which a reason gives only those that apply."""

from cljax.records.record import Record


def remedies(record: Record, *others: str, kernel: bool = False) -> str:
    """`others`; a `kernel` where the space takes one; reweighting where there is a weight."""
    setup, is_complex = record.setup, record.main.sampling.is_complex
    can_reweight = is_complex and (setup.terrain is None or setup.terrain.decay == "decays")
    trial = "try another kernel" if setup.fitted_kernel else 'try kernel="auto"'
    found = [*others, *[trial] * (kernel and is_complex and setup.is_flat)]
    found += ["use cljax.reweight"] * can_reweight
    return ", or ".join(found) or "confirm the value in another way"
