"""What a user holds after a run."""

import functools
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from cljax.analysis.assessment import Assessment
from cljax.analysis.estimate import Estimate, worst
from cljax.errors import suggestion
from cljax.records.record import Record
from cljax.results import export
from cljax.settings import Params, Settings
from cljax.storage.records import write_records
from cljax.text import format_params, printable


class Result(Mapping[str, Estimate]):
    """The estimates of one run, by observable. All of them derive from `record`."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self._estimates: dict[str, Estimate] = {}

    @functools.cached_property
    def assessment(self) -> Assessment:
        return Assessment(self.record)

    def __getitem__(self, name: str) -> Estimate:
        if name not in self.record.shapes:
            raise KeyError(f"No observable {name!r} was measured. {suggestion(name, self)}")
        if name not in self._estimates:
            self._estimates[name] = self.assessment.estimate(name)
        return self._estimates[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.record.shapes)

    def __len__(self) -> int:
        return len(self.record.shapes)

    def derive(self, function: Callable[[Mapping[str, Any]], Any]) -> Estimate:
        """A function of the means, as in `lambda o: o["z4"] / o["z2"] ** 2`, jackknifed.

        It inherits the verdicts of the observables that it reads. Write it with NumPy.
        """
        return self.assessment.derive(function, self)

    @property
    def params(self) -> Params:
        return self.record.params

    @property
    def settings(self) -> Settings:
        """The settings as they ran, automatic choices included."""
        return self.record.settings

    @property
    def verdict(self) -> str:
        """The worst verdict among the observables."""
        return worst(estimate.verdict for estimate in self.values())

    @property
    def lost_walkers(self) -> int:
        """Walkers that overflowed or turned NaN."""
        return self.record.lost_walkers

    @property
    def device(self) -> str:
        return self.record.device

    @property
    def average_phase(self) -> Estimate | None:
        """⟨exp(−i Im S)⟩ when reweighting, and otherwise None."""
        return None if self.settings.is_langevin else self.assessment.average_phase

    @property
    def measured_time(self) -> float:
        """The Langevin time that an average walker was measured for."""
        return float(self.record.arrays["time"].sum()) * self.record.dt / self.record.walkers

    @property
    def limited_share(self) -> float:
        """The share of steps that step control shortened."""
        return self.assessment.limited_share

    @property
    def throughput(self) -> float:
        """Walker-steps per second: walkers × (t_therm + t_measure) / dt, compilation aside."""
        duration = (self.settings.t_therm or 0) + (self.settings.t_measure or 0)
        return self.record.walkers * duration / self.record.dt / self.record.seconds

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a netCDF-4 file, from which `cljax.load` gives this result back."""
        write_records(Path(path), [self.record], [self], overwrite=overwrite)

    def to_csv(self) -> str:
        return export.to_csv(self.params, [(self.record, self)])

    def to_json(self) -> str:
        return export.to_json([(self.record, self)])

    def to_xarray(self) -> Any:
        """`mean`, `err_re`, `err_im` and `verdict` along `observable`."""
        return export.to_xarray(self.params, {}, [(self.record, self)])

    def to_pyerrors(self) -> dict[str, Any]:
        """A `pyerrors.CObs` for each observable. Needs the `pyerrors` extra."""
        settings, record = self.settings, self.record
        name = f"{record.model} {format_params(self.params)} seed={record.seed} dt={settings.dt}"
        return export.to_pyerrors(f"{name} {settings.method}".replace("|", " "), self)

    @property
    def title(self) -> str:
        return f"{printable(self.record.model)} {format_params(self.params)}"

    def __repr__(self) -> str:
        width = max(len(printable(name)) for name in self)
        rows = [f"  {printable(name):{width}}  {estimate}" for name, estimate in self.items()]
        footer = f"  {self.lost_walkers} walkers lost; {self.device}, {self.settings.precision}"
        return "\n".join([self.title, *rows, footer])
