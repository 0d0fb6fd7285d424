import numpy as np
import pytest
from matplotlib.figure import Figure

import cljax
from cljax import plots
from tests.support import QUARTIC_Z2, altered, arrays


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_a_scan_shows_error_bars_over_the_exact_curve(ax):
    model = cljax.models.quartic()
    scan = cljax.scan(model, {"lam": 1}, over={"sigma": [1 + 1j, 1 + 4j]}, key=1, walkers=1024)
    plots.scan(scan, "z2", model=model, part="re", ax=ax)
    *_, filled, exact = ax.lines
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Im sigma", "Re ⟨z2⟩")
    assert list(ax.lines[0].get_ydata()) == [result["z2"].mean.real for result in scan]
    assert list(filled.get_xdata()) == [1]  # only the first point passes
    assert exact.get_ydata()[0] == pytest.approx(QUARTIC_Z2.real, abs=1e-6)


def test_a_result_shows_its_exact_values(quartic_result, ax):
    plots.result(quartic_result, part="im", model=cljax.models.quartic(), ax=ax)
    assert ax.collections[0].get_segments()[0][0, 1] == pytest.approx(QUARTIC_Z2.imag, abs=1e-6)


def test_the_density_is_normalised_and_the_flow_is_the_drift(quartic_result, ax):
    image = plots.density(quartic_result, ax=ax).images[0]
    x0, x1, y0, y1 = image.get_extent()
    assert image.get_array().sum() * (x1 - x0) * (y1 - y0) / 64**2 == pytest.approx(1, abs=0.01)
    x, weights = np.linspace(x0, x1, 129)[1::2], image.get_array().filled(0)
    y = np.linspace(y0, y1, 129)[1::2, None]
    assert np.average((x + 1j * y) ** 2, weights=weights) == pytest.approx(QUARTIC_Z2, abs=0.01)
    corner = x1 + 1j * y0
    assert arrays(quartic_result)["flow"][-1, 0] == pytest.approx(-(1 + 1j) * corner - corner**3)


def test_a_plot_of_data_that_was_not_taken(quartic_result, ax):
    bare = altered(
        quartic_result, lambda facts, _: facts["ensembles"]["main"]["sums"].remove("Density")
    )
    with pytest.raises(cljax.InputError, match="checks on"):
        plots.density(bare, ax=ax)
