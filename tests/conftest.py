import pytest
from hypothesis import settings

import cljax
from cljax.backend.scope import double_precision
from tests.support import QUARTIC

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _private_cache(tmp_path_factory):
    """Subprocesses share compiled code with each other, and leave the user's cache alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("MPLBACKEND", "agg")
        yield


@pytest.fixture
def x64():
    with double_precision():
        yield


@pytest.fixture(scope="session")
def quartic_result():
    return cljax.run(cljax.models.quartic(), QUARTIC, key=1, walkers=4096)
