import pytest

import cljax
from cljax.system import memory
from tests.support import QUARTIC


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/slurm/job/step", {"slurm/job/memory.max": 10**9, "slurm/job/step/memory.max": "max"}),
        ("0::/", {"memory.max": 10**9}),
        ("5:cpu:/other\n4:memory:/job\n0::/", {"memory/job/memory.limit_in_bytes": 10**9}),
    ],
)
def test_a_cgroup_limit_counts_as_the_machines_memory(membership, limits, tmp_path, monkeypatch):
    for name, content in {"membership": membership, **limits}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "MEMBERSHIPS", tmp_path / "membership")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    with pytest.raises(cljax.InputError, match=r"this machine's memory, 1\.0 GB"):
        cljax.run(cljax.models.quartic(), QUARTIC, key=1, walkers=3e7)
