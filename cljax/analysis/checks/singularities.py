"""No pole or cut may lie between the walkers and the real manifold."""

from collections.abc import Iterator

import numpy as np

from cljax.analysis.checks.advice import remedies
from cljax.analysis.checks.check import Check
from cljax.analysis.estimate import FAILED, INCONCLUSIVE, Estimate, Finding
from cljax.records.record import Record

# In error bars. A residue is known only to an order of magnitude.
_HARMLESS, _GRAVE = 0.1, 15


class Singularities(Check):
    def of_estimate(self, record: Record, name: str, estimate: Estimate) -> Iterator[Finding]:
        if (terrain := record.setup.terrain) is None or terrain.residues is None:
            return
        residues = terrain.residues.residues[:, record.subject.columns(name)]
        if not np.any(residues > _HARMLESS * estimate.error):
            return
        usual = np.median(residues, axis=0)
        is_grave = usual > _GRAVE * estimate.error
        if (bias := estimate.bias) is not None:  # what exact sampling would have seen, it did not
            is_grave &= np.abs(bias.mean) + 3 * bias.error > usual / _GRAVE
        which = "most" if np.any(is_grave) else "some"
        reason = (
            f"A pole or cut of the weight or of this observable lies between the real manifold and "
            f"{which} of the walkers, so the average misses its residue: {remedies(record)}."
        )
        yield Finding("singularity", FAILED if np.any(is_grave) else INCONCLUSIVE, reason)
