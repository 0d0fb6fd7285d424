"""Numbers that shape the sums. A record keeps its own, so retuning these misjudges no old file."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Constants:
    """
    Attributes:
        drift_limit: Step control lets the drift move a walker by at most two standard deviations
            of the noise: h |K| ≤ 2 √(2 dt), that is |K| √dt ≤ √8, at any scale of z.
        tail_bins, tail_shift, tail_offset: The histogram of a square takes the top bits of its
            float32, `(bits >> tail_shift) - tail_offset`: four bins to an octave, 2⁻⁶⁴ to 2⁶⁴.
    """

    drift_limit: float = 8**0.5
    tail_bins: int = 512
    tail_shift: int = 21
    tail_offset: int = (127 - 64) * 4

    @property
    def tail_edges(self) -> np.ndarray:
        bits = (np.arange(self.tail_bins + 1, dtype=np.int32) + self.tail_offset) << self.tail_shift
        return np.sqrt(bits.view(np.float32), dtype=float)


CONSTANTS = Constants()
