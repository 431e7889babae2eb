import compileall
import os

import pytest
from hypothesis import settings

import evallab
from evallab.core import redaction
from evallab.models.server import _pace_at, _server_for
from scripted import ScriptedServer

settings.register_profile(
    "seeded", derandomize=True, max_examples=60, deadline=None, database=None
)
settings.load_profile("seeded")
# Where Python is told to save no bytecode, each notebook would compile the package anew.
compileall.compile_dir(evallab.__path__[0], quiet=2)


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """No test sees the developer's cache, keys, chosen model or `.env`."""
    for name in set(os.environ) - {"EVALLAB_PUBLIC_DATA"}:
        if name.startswith(("EVALLAB_", "OPENAI_", "AZURE_", "JPY_")) or name.endswith(
            ("_API_KEY", "_BASE_URL")
        ):
            monkeypatch.delenv(name)
    for secrets in ("_labels", "_starts"):  # that an earlier test made known
        monkeypatch.setattr(redaction, secrets, {})
    monkeypatch.setenv("EVALLAB_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def serve():
    """Start scripted servers, which stop with the test."""
    started = []

    def start(*arguments, **options):
        started.append(ScriptedServer(*arguments, **options))
        return started[-1]

    yield start
    for server in started:
        server.close()
    # A later server may get the same port.
    _server_for.cache_clear()
    _pace_at.cache_clear()
