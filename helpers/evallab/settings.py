"""Settings from the environment or `.env`, and the folders that evallab uses."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from dotenv import dotenv_values, find_dotenv
from platformdirs import user_data_path

_PACKAGE = Path(__file__).parent
# A wheel carries the data inside the package; a checkout keeps it at the top.
DATA = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parents[1] / "data"


def layers() -> list[Mapping[str, str | None]]:
    """The environment, then the nearest `.env` at or above the working folder."""
    return [os.environ, dotenv_values(find_dotenv(usecwd=True) or os.devnull, encoding="utf-8-sig")]


def setting(name: str) -> str:
    return next((value.strip() for layer in layers() if (value := layer.get(name))), "")


def home() -> Path:
    """The folder for the reply cache, downloaded models and the learner's own files."""
    folder = Path(setting("EVALLAB_HOME") or user_data_path("evallab", appauthor=False)).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def write_whole(path: Path, text: str) -> None:
    """Replace a file in one step, so that a crash leaves the old one and never half of the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".saving-") as folder:
        draft = Path(folder) / path.name
        with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
