import pytest

from evenhand.compute import memory
from evenhand.corpus import limits


@pytest.mark.parametrize(
    ("own", "folder", "cap", "used", "cache"),
    [
        ("0::/", "", "memory.max", "memory.current", "inactive_file"),
        ("0::/jobs/7", "jobs", "memory.max", "memory.current", "inactive_file"),
        ("4:memory:/box", "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
    ],
)
def test_the_limit_on_size_keeps_within_a_containers_cap(
    tmp_path, monkeypatch, own, folder, cap, used, cache
):
    (group := tmp_path / folder).mkdir(exist_ok=True)
    (group / cap).write_text("100000000\n")
    (group / used).write_text("60000000\n")
    (group / "memory.stat").write_text(f"anon 50000000\n{cache} 10000000\n")
    (tmp_path / "own").write_text(f"1:cpu:/\n{own}\n")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    assert limits.max_file_bytes() == 5_000_000
