"""What a user holds after a run."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from cljax.analysis import averages, witness
from cljax.analysis.assessment import Assessment, Derivation
from cljax.analysis.checks import CHECKS
from cljax.analysis.checks.check import Check
from cljax.analysis.estimate import Estimate, worst
from cljax.common.inputs import Params, takes_params
from cljax.common.settings import Resolved
from cljax.common.text import format_params, printable
from cljax.errors import InputError, suggestion
from cljax.records import schema
from cljax.records.dossier import Work
from cljax.records.grid import Grid
from cljax.records.record import Record
from cljax.records.snapshots import Snapshot
from cljax.records.sums import Acceptance, Averages
from cljax.results import export, html, series
from cljax.storage.files import Place, as_path
from cljax.storage.results import write_records

if TYPE_CHECKING:
    import numpy as np
    import xarray


Formula = Callable[..., Any]  # of the means, or of those and the parameters


def of_means(function: Formula, params: Params) -> Derivation:
    return (lambda means: function(means, dict(params))) if takes_params(function) else function


class Result(Mapping[str, Estimate]):
    """The estimates of one run, by observable. All of them derive from `record`, by `checks`.

    Example:
        >>> result = cljax.run(cljax.models.gaussian(), {"sigma": 2}, key=1)
        >>> list(result), round(result["z2"].mean.real, 2), result.verdict
        (['z', 'z2', 'z4'], 0.5, 'passed')
    """

    def __init__(self, record: Record, checks: Sequence[Check] = CHECKS) -> None:
        self.record = record
        self.work: Work = record  # what a file holds
        self._assessment = Assessment(record, checks)
        self._estimates: dict[str, Estimate] = {}

    def __getitem__(self, name: str) -> Estimate:
        if self._known(name) not in self._estimates:
            self._estimates[name] = self._estimate(name)
        return self._estimates[name]

    def _known(self, name: str) -> str:
        if name not in self.record.subject.shapes:
            raise KeyError(f"No observable {name!r} was measured. {suggestion(name, self)}")
        return name

    def _estimate(self, name: str) -> Estimate:
        return self._assessment.estimate(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.record.subject.shapes)

    def __len__(self) -> int:
        return len(self.record.subject.shapes)

    def derive(self, function: Formula) -> Estimate:
        """A function of the means, jackknifed.

        Args:
            function: Takes the means by name, as in `lambda o: o["z4"] / o["z2"] ** 2`, and the
                parameters if it has a second argument. Write it with NumPy.

        Returns:
            Its estimate, which inherits the verdicts of the observables that it reads.
        """
        return self._derive(of_means(function, self.coordinates))

    def _derive(self, function: Derivation) -> Estimate:
        return self._assessment.derive(function, self)

    def history(self, name: str) -> "xarray.DataArray":
        """The ensemble mean against Langevin time, from the very start, in up to 193 bins.

        Returns:
            Complex values along `time`, with each bin's `width` and `phase`. For `solve`, those
            of its first attempt.
        """
        return series.ensemble_mean(self.record, self._known(name))

    def paths(self, name: str | None = None) -> "xarray.DataArray":
        """`history` for each of the first four walkers.

        Without a name, the first element of their z at the end of each bin.
        """
        return series.paths(self.record, name and self._known(name))

    @functools.cached_property
    def attempts(self) -> "list[Result]":
        """The plain runs behind it, in order: for anything but a `Solution`, this one."""
        return [self]

    @property
    def params(self) -> Params:
        return self.record.subject.params

    @property
    def coordinates(self) -> Params:
        """The parameters, and `dt` if that was scanned."""
        return self.record.subject.coordinates

    @property
    def snapshots(self) -> Sequence[Snapshot]:
        """The configurations that the run was asked to keep. For `solve`, its first attempt's."""
        stored = (self.record.subject.space or {}).get("fields", ())
        fields = {name: tuple(shape) for name, shape, _ in stored}
        return tuple(replace(each, fields=fields) for each in self.record.main.snapshots)

    @property
    def settings(self) -> Resolved:
        """The settings as they ran, automatic choices included."""
        return self.record.settings

    @property
    def kernel(self) -> "np.ndarray | None":
        """The matrix H that `kernel="auto"` found. It can be passed as another run's `kernel`."""
        fitted = self.record.setup.fitted_kernel
        return None if fitted is None else fitted.kernel_factor

    @property
    def verdict(self) -> str:
        """The worst verdict among the observables."""
        return worst(estimate.verdict for estimate in self.values())

    @property
    def notes(self) -> list[str]:
        """What the verdicts had to do without, such as a witness that the sign problem blinds."""
        return witness.notes(self.record)

    @property
    def lost_walkers(self) -> int:
        """Walkers that overflowed or turned NaN."""
        return self.record.main.lost

    @property
    def device(self) -> str:
        return self.record.device

    @functools.cached_property
    def average_phase(self) -> Estimate | None:
        """⟨exp(−i Im S)⟩ when reweighting, and otherwise None."""
        if not self.record.main.sampling.has_phase:
            return None
        return averages.phase(self.record.main).with_findings(self._assessment.run_findings)

    @property
    def acceptance(self) -> float | None:
        """The share of proposals that were accepted, if there was a Metropolis test."""
        counts = self.record.main.sums.get(Acceptance)
        return None if counts is None else float(counts.accepted / counts.proposed)

    @property
    def measured_time(self) -> float:
        """The Langevin time that an average walker was measured for."""
        steps = float(self.record.main.sums[Averages].time.sum())
        return steps * self.settings.dt / self.settings.walkers

    @property
    def limited_share(self) -> float:
        """The share of steps that step control shortened."""
        return self.record.main.limited_share

    @property
    def seconds(self) -> float:
        """The wall time of the stepping, without compilation and pilot run."""
        return self.record.seconds

    @property
    def throughput(self) -> float:
        """Walker-steps per second: walkers × (t_therm + t_measure) / dt, over `seconds`."""
        return self.settings.steps / self.seconds

    def save(self, path: Place, *, overwrite: bool = False) -> None:
        """Write a netCDF-4 file, from which `cljax.load` gives this result back."""
        write_records(as_path(path), [self.work], [self], overwrite=overwrite)

    @property
    def listing(self) -> export.Listing:
        return export.Listing(
            params=self.coordinates,
            estimates=self,
            lost_walkers=self.lost_walkers,
            dt=self.settings.dt,
            average_phase=self.average_phase,
            facts=schema.from_record(self.record).facts | {"notes": self.notes},
        )

    def listing_with(self, derived: Mapping[str, Formula] | None) -> export.Listing:
        more = {name: self.derive(function) for name, function in (derived or {}).items()}
        if taken := [name for name in more if name in list(self)]:
            raise InputError(f"{taken[0]!r} is an observable. Give the function another name.")
        return self.listing._replace(estimates={**self, **more})

    def to_csv(self, derived: Mapping[str, Formula] | None = None) -> str:
        """A row for each observable, and for each function in `derived`, by name."""
        return export.to_csv(self.params, [self.listing_with(derived)])

    def to_json(self) -> str:
        return export.to_json([self.listing])

    def to_xarray(self, derived: Mapping[str, Formula] | None = None) -> "xarray.Dataset":
        """`mean`, `err_re`, `err_im` and `verdict` along `observable`, with `derived` ones too."""
        return export.to_xarray(Grid.checked(self.params, {}), [self.listing_with(derived)])

    def to_pyerrors(self) -> dict[str, Any]:
        """A `pyerrors.CObs` for each observable. Needs the `pyerrors` extra."""
        settings, subject = self.settings, self.record.subject
        name = f"{subject.model} {format_params(self.params)} seed={subject.seed} dt={settings.dt}"
        return export.to_pyerrors(
            f"{name} {self.work.settings.method}".replace("|", " "), self.listing
        )

    @property
    def title(self) -> str:
        return f"{printable(self.record.subject.model)} {format_params(self.params)}"

    def _line(self, estimate: Estimate) -> str:
        return repr(estimate)

    def _repr_html_(self) -> str:
        return html.titled(self.title, html.estimates(dict(self), self.notes))

    def __repr__(self) -> str:
        width = max(len(printable(name)) for name in self)
        rows = [f"  {printable(name):{width}}  {self._line(e)}" for name, e in self.items()]
        footer = f"  {self.lost_walkers} walkers lost; {self.device}, {self.settings.precision}"
        return "\n".join([self.title, *rows, footer, *(f"  {note}" for note in self.notes)])
