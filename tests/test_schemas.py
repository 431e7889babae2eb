import subprocess
import sys

import pytest

PROGRAM = """
import sys
import evallab as ev

rule, case = ev.rules.valid_json({"format": "iri"}), ev.Case("")
assert "lark" not in sys.modules
assert rule(case, '"https://example.org/é"') and not rule(case, '"no such thing"')
"""


def test_the_parser_for_a_rare_format_loads_only_when_that_is_checked(tmp_path):
    pytest.importorskip("lark")
    (program := tmp_path / "program.py").write_text(PROGRAM, encoding="utf-8")
    assert subprocess.run([sys.executable, program], check=False).returncode == 0
