"""The verb `extrapolate`: runs at several step sizes, and their limit at dt = 0."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from cljax.analysis.assessment import identity_findings
from cljax.analysis.estimate import INCONCLUSIVE, Estimate, Finding, worst
from cljax.analysis.fits import Fit, fit_order, fit_power
from cljax.errors import InputError
from cljax.methods.run import run
from cljax.results.result import Result
from cljax.settings import Params, Settings
from cljax.text import printable
from cljax.theory.factory import ModelOrFactory

_MULTIPLES = (1, 2, 3, 4)
_OFTEN_LIMITED = 1e-3
# What a finite step explains is judged again at dt = 0, and not inherited.
_JUDGED_AT_THE_LIMIT = {"step_size", "step_control", "boundary_term", "dyson"}


class Extrapolation(Mapping[str, Estimate]):
    """Estimates at dt = 0, by observable.

    Attributes:
        results: The runs, from the smallest step up.
        fits: By observable, the fit of value + slope · dtᵖ, with p the integrator's order.
    """

    def __init__(self, results: Sequence[Result]) -> None:
        self.results = sorted(results, key=lambda result: result.record.dt)
        self.dts = [result.record.dt for result in self.results]
        self.order = self.results[0].record.order or 1
        self.fits = {name: self._fit(name) for name in self.results[0]}

    def fitted_order(self, name: str) -> tuple[float, float] | None:
        """The order that the data prefer, with its error; None if the bias is too small to tell."""
        return fit_order(self.dts, [result[name] for result in self.results])

    def _fit(self, name: str) -> Fit:
        estimates = [result[name] for result in self.results]
        fit = fit_power(self.dts, estimates, self.order)
        limits: dict[str, Any] = {
            part: fit_power(self.dts, [getattr(e, part) for e in estimates], self.order).value
            for part in ("boundary_term", "dyson_residual")
            if getattr(estimates[0], part) is not None
        }
        value = replace(fit.value, **limits)
        inherited = {
            (finding.check, finding.verdict): finding
            for estimate in reversed(estimates)
            for finding in estimate.findings
            if finding.check not in _JUDGED_AT_THE_LIMIT
        }
        found = [*inherited.values(), *identity_findings(self.results[0].record, value)]
        if (share := max(result.limited_share for result in self.results)) > _OFTEN_LIMITED:
            reason = (
                f"Step control shortened up to {share:.1%} of the steps, which spoils the order "
                "that the fit assumes: use smaller steps, or switch step control off."
            )
            found.append(Finding("step_control", INCONCLUSIVE, reason))
        if fit.p_value < 1e-3:
            reason = (
                f"The fit in dt^{self.order} has χ² = {fit.chi2:.0f} for {fit.dof} degrees of "
                "freedom, so higher orders matter and the limit is off: use smaller steps."
            )
            found.append(Finding("fit", INCONCLUSIVE, reason))
        return fit._replace(value=value.with_findings(found))

    @property
    def verdict(self) -> str:
        return worst(estimate.verdict for estimate in self.values())

    def __getitem__(self, name: str) -> Estimate:
        return self.fits[name].value

    def __iter__(self) -> Iterator[str]:
        return iter(self.fits)

    def __len__(self) -> int:
        return len(self.fits)

    def __repr__(self) -> str:
        rows = [
            f"  {printable(k)}  {f.value}  χ²/dof = {f.chi2:.1f}/{f.dof}"
            for k, f in self.fits.items()
        ]
        return "\n".join([f"{self.results[0].title}, dt → 0", *rows])


def extrapolate(
    model: ModelOrFactory,
    params: Params | None = None,
    *,
    key: Any,
    dts: Sequence[float] | None = None,
    progress: Callable[[float], None] | None = None,
    **options: Any,
) -> Extrapolation:
    """`run` at each of `dts`, with independent noise, and fit the integrator's order.

    The default steps are 1, 2, 3 and 4 times `dt`, or the automatic step.
    """
    if options.get("method") == "reweight":
        raise InputError("Reweighting has no step-size bias, so there is nothing to extrapolate.")
    if "out" in options:
        raise InputError("extrapolate writes no file. Save its runs with .results[i].save(path).")
    first = options.pop("dt", None)
    if dts is not None:
        dts = sorted({float(Settings.from_options({"dt": dt}).dt or 0) for dt in dts})
        if len(dts) < 3 or first is not None:
            raise InputError("dts needs at least three different steps, and goes without dt.")
    costs = [1 / step for step in dts or _MULTIPLES]

    def report(index: int, share: float) -> None:
        if progress is not None:
            progress((sum(costs[:index]) + share * costs[index]) / sum(costs))

    def at(index: int, dt: float | None) -> Result:
        return run(
            model, params, key=key, dt=dt, progress=functools.partial(report, index), **options
        )

    results = [at(0, dts[0] if dts else first)]
    dts = dts or [multiple * results[0].record.dt for multiple in _MULTIPLES]
    return Extrapolation(results + [at(index, dts[index]) for index in range(1, len(dts))])
