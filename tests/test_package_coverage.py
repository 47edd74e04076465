import json

import pytest
from package_coverage import main


def report(tmp_path, branches_by_file):
    files = {
        name: {
            "summary": {
                "covered_lines": 900,
                "num_statements": 900,
                "covered_branches": hit,
                "num_branches": of,
            }
        }
        for name, (hit, of) in branches_by_file.items()
    }
    path = tmp_path / "coverage.json"
    path.write_text(json.dumps({"files": files}))
    return path


def test_a_package_is_judged_by_all_of_its_branches(tmp_path, capsys):
    main(
        report(tmp_path, {"evenhand/a/x.py": (0, 15), "evenhand/a/b/y.py": (85, 85), "evenhand/z.py": (0, 0)})
    )

    assert ["a", "100.0%", "85.0%"] in [line.split() for line in capsys.readouterr().out.splitlines()]


def test_neither_covered_lines_nor_another_package_make_up_for_missed_branches(tmp_path):
    with pytest.raises(SystemExit, match=r"Under 85%: a\."):
        main(report(tmp_path, {"evenhand/a/x.py": (84, 100), "evenhand/b/x.py": (999, 999)}))
