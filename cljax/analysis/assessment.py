"""From a record to estimates with verdicts. No exact value and no model's name is consulted."""

import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cljax.analysis import boundary, jackknife, projection, run_checks, stationarity, step_size
from cljax.analysis.estimate import FAILED, INCONCLUSIVE, Estimate, Finding
from cljax.errors import InputError, suggestion
from cljax.records.record import Record

SIGNIFICANT = 5  # standard errors
_LARGEST_SHARE = 0.4  # of the variance, that one of 64 batches may carry


class Assessment:
    """Reads one record. Sums of batches without a walker are left out everywhere."""

    def __init__(self, record: Record) -> None:
        self.record, self.arrays = record, record.arrays
        self.used = self.arrays["time"].sum(axis=0) > 0
        self.limited_share = step_size.limited_share(record)

    @functools.cached_property
    def run_findings(self) -> list[Finding]:
        return run_checks.findings(self.record, self.used)

    @property
    def average_phase(self) -> Estimate:
        return run_checks.average_phase(self.record, self.used).with_findings(self.run_findings)

    def by_epoch(self, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The sums of an observable, of the weight and of time."""
        value, weight, time = (self.arrays[k][:, self.used] for k in ("value", "weight", "time"))
        return value[..., self.record.columns(name)], weight, time

    def by_shell(self, array: str, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The sums of L O or L L O, and of time."""
        sums = self.arrays[array][self.used][..., self.record.columns(name)]
        return sums, self.arrays["shell_time"][self.used]

    def is_smooth(self, name: str) -> bool:
        """Whether the identities of the method apply to this observable."""
        return not (self._has("jumps_at_seam", name) or self._has("jumps_inside", name)) and bool(
            self.arrays["holomorphic"][self.record.columns(name)].all()
        )

    def estimate(self, name: str) -> Estimate:
        value, weight, time = self.by_epoch(name)
        with np.errstate(all="ignore"):
            estimate = jackknife.ratio(value.sum(axis=0), weight.sum(axis=0))
        if not np.isfinite(estimate.mean).all():
            reason = (
                "This observable overflowed or was undefined for some walker, so it has no value, "
                "while the others are unaffected: rescale it, or leave it out."
            )
            return estimate.with_findings([Finding("overflow", FAILED, reason), *self.run_findings])
        floor = self.record.rounding * np.abs(estimate.mean)
        cuts = list(stationarity.splits(value, weight, time))
        inherited = self.run_findings + _transient(cuts, estimate, floor)
        estimate = estimate.with_findings(inherited + _concentration(estimate, floor))
        if not self.record.settings.is_langevin:
            return estimate
        estimate = self._with_step_bias(estimate, lambda: self._coarse(name))
        if not self.is_smooth(name):
            estimate = self._with_seam(name, estimate, inherited)
        elif self.record.settings.checks:
            estimate = self._with_identities(name, estimate)
        measured_alongside = {
            field: part.with_findings(estimate.findings)
            for field in ("step_bias", "boundary_term", "boundary_bias", "dyson_residual")
            if (part := getattr(estimate, field)) is not None
        }
        return replace(estimate, **measured_alongside)

    def derive(self, function: Callable[[Any], Any], estimates: Mapping[str, Estimate]) -> Estimate:
        reader = _Reader(estimates)
        with np.errstate(all="ignore"):
            function(reader)
        inputs = reader.read or {name: estimates[name] for name in list(estimates)[:1]}
        inherited = [f for estimate in inputs.values() for f in estimate.findings]
        derived = jackknife.apply(function, inputs).with_findings(inherited)
        # Its step-size bias is judged afresh: its error may be far below those of its inputs.
        return self._with_step_bias(
            derived,
            lambda: jackknife.apply(function, {name: self._coarse(name) for name in inputs}),
        )

    @property
    def _stays_real(self) -> bool:
        """A real action that is written with complex terms leaves rounding in y."""
        if "excursion" not in self.arrays:
            return False
        spread = np.sqrt(self.arrays["excursion"].sum() / self.arrays["excursion_time"].sum())
        return bool(spread <= 10 * self.record.rounding * self.arrays["cutoffs"][0])

    def _has(self, trait: str, name: str) -> bool:
        return bool(self.arrays[trait][self.record.columns(name)].any())

    def _coarse(self, name: str) -> Estimate:
        return self._coarse_ratio(self.arrays["coarse_value"][:, self.record.columns(name)])

    def _coarse_ratio(self, sums: np.ndarray) -> Estimate:
        weight = self.arrays["coarse_weight"]
        return jackknife.ratio(sums[weight != 0], weight[weight != 0])

    def _with_step_bias(self, estimate: Estimate, coarse: Callable[[], Estimate]) -> Estimate:
        if not step_size.has_companion(self.record) or self.used.sum() < run_checks.FEWEST_BATCHES:
            return estimate
        bias = step_size.bias(self.record, estimate, coarse())
        floor = self.record.rounding * np.abs(estimate.mean)
        found = step_size.findings(self.record, estimate, bias, floor)
        return replace(estimate, step_bias=bias).with_findings(found)

    def _with_identities(self, name: str, estimate: Estimate) -> Estimate:
        first = boundary.plateau(*self.by_shell("boundary", name))
        estimate = replace(estimate, boundary_term=first)
        if "second_boundary" in self.arrays:
            second = boundary.plateau(*self.by_shell("second_boundary", name))
            parts = {"O": estimate, "B1": first, "B2": second}
            bias = jackknife.apply(lambda o: o["B1"] ** 2 / o["B2"], parts)
            reason = (
                "The correction B₁²/B₂ is an approximation whose own error is not in the error "
                "bar: confirm the value by reweighting."
            )
            corrected = jackknife.difference(estimate, bias).with_findings(
                [Finding("correction", INCONCLUSIVE, reason), *bias.findings]
            )
            estimate = replace(estimate, boundary_bias=bias, corrected=corrected)
        if "dyson" in self.arrays:
            sums = self.arrays["dyson"][self.used][:, self.record.columns(name)]
            time = self.arrays["shell_time"][self.used].sum(axis=1)
            estimate = replace(estimate, dyson_residual=jackknife.ratio(sums, time))
        if self.used.sum() < run_checks.FEWEST_BATCHES:
            return estimate
        return estimate.with_findings(identity_findings(self.record, estimate))

    def _with_seam(self, name: str, estimate: Estimate, inherited: list[Finding]) -> Estimate:
        """What is not holomorphic is right only while the walkers stay on the real axis."""
        if self._stays_real:
            finding = None
        elif self._has("jumps_at_seam", name):
            finding = (
                "seam",
                "This observable jumps where Re z wraps around, so its average misses an integral "
                "along that seam: use its projection if there is one, or reweighting.",
            )
        else:
            finding = (
                "holomorphy",
                "This observable is not holomorphic, so its average over complex z is not its "
                "average over real x: write it without abs, conj, .real and jumps, or reweight.",
            )
        if finding is not None:
            estimate = estimate.with_findings([Finding(finding[0], FAILED, finding[1])])
        if not self._has("jumps_at_seam", name):
            return estimate
        if "modes" not in self.arrays or self._has("jumps_inside", name):
            note = (
                "The projection needs one variable, and an observable that jumps only at the seam."
            )
            return replace(estimate, projection_note=note)
        coefficients = self.arrays["fourier"][self.record.columns(name)]
        modes = jackknife.ratio(
            self.arrays["modes"][self.used], self.arrays["weight"].sum(axis=0)[self.used]
        )
        projected, cutoff, note = projection.project(coefficients, modes)
        if projected is not None:
            projected = self._with_step_bias(
                projected.with_findings(inherited),
                lambda: projection.partial_sum(
                    coefficients, self._coarse_ratio(self.arrays["coarse_modes"]), cutoff
                ),
            )
        return replace(estimate, projected=projected, projection_note=note)


def identity_findings(record: Record, estimate: Estimate) -> list[Finding]:
    """Boundary terms and Schwinger–Dyson residuals that differ from zero."""
    identities = [
        ("boundary_term", "The boundary term", estimate.boundary_term, 1 / record.dt),
        ("dyson", "The Schwinger–Dyson residual", estimate.dyson_residual, record.dt**-0.5),
    ]
    for check, label, residual, rate in identities:
        floor = record.rounding * np.abs(estimate.mean) * rate
        if residual is not None and (pull := jackknife.significance(residual, floor)) > SIGNIFICANT:
            reason = (
                f"{label} is {min(pull, 1e6):.0f} standard errors from zero, so the walkers do not "
                "follow exp(−S): use a smaller dt and a longer t_therm, and if it stays, "
                "reweighting."
            )
            return [Finding(check, FAILED, reason)]
    return []


def _transient(cuts: list[stationarity.Split], estimate: Estimate, floor: Any) -> list[Finding]:
    if len(estimate.samples) < run_checks.FEWEST_BATCHES:
        return []
    if (shift := stationarity.transient(cuts, estimate, floor)) < 0.5:
        return []
    reason = (
        "The early part of the measurement differs from the late part, which shifts the average "
        f"by about {min(shift, 1e6):.1f} error bars: use a longer t_therm."
    )
    return [Finding("stationarity", FAILED if shift > 3 else INCONCLUSIVE, reason)]


def _concentration(estimate: Estimate, floor: Any) -> list[Finding]:
    allowed = min(0.99, _LARGEST_SHARE * (64 / len(estimate.samples)) ** 0.5)
    if not np.any((jackknife.largest_share(estimate) > allowed) & (estimate.error > floor)):
        return []
    reason = (
        "A few walkers carry most of the variance, so the error bar is unreliable and may not "
        "shrink with more of them: compare with reweighting, or choose a milder observable."
    )
    return [Finding("error", INCONCLUSIVE, reason)]


class _Reader(Mapping[str, Any]):
    """The means, as a user's function sees them. It notes which ones are read."""

    def __init__(self, estimates: Mapping[str, Estimate]) -> None:
        self._estimates = estimates
        self.read: dict[str, Estimate] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in list(self._estimates):
            raise InputError(f"No observable {name!r} was measured. {suggestion(name, self)}")
        self.read[name] = self._estimates[name]
        return np.asarray(self.read[name].mean)[()]

    def __iter__(self) -> Iterator[str]:
        return iter(self._estimates)

    def __len__(self) -> int:
        return len(self._estimates)
