"""Evaluate LLM applications: golden sets, scorers, judges, sound statistics and a scorecard."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import rules, stats
from .calibration import agreement, corrected_rate
from .cases import load_cases
from .comparison import compare
from .errors import EvalError
from .judges import judge
from .models import Model, load_prompt
from .preferences import pairwise
from .records import Case, Score, combine
from .runner import evaluate, stored
from .runs import load_run

if TYPE_CHECKING:
    from . import plots
    from .bias import bias_report
    from .widgets.labeller import Labeller
    from .widgets.scorecard import Scorecard
    from .widgets.views import show

__all__ = [
    "Case", "EvalError", "Labeller", "Model", "Score", "Scorecard", "agreement", "bias_report", "combine",
    "compare", "corrected_rate", "evaluate", "judge", "load_cases", "load_prompt", "load_run", "pairwise",
    "plots", "rules", "show", "stats", "stored",
]  # fmt: skip

# These load on first use, since a script that only evaluates has no need of them.
_LAZY = {
    "bias_report": "bias",
    "Labeller": "widgets.labeller",
    "Scorecard": "widgets.scorecard",
    "show": "widgets.views",
}


def __getattr__(name: str) -> Any:
    if name == "plots":
        return import_module(".plots", __name__)
    if name in _LAZY:
        return getattr(import_module(f".{_LAZY[name]}", __name__), name)
    raise AttributeError(f"module 'evallab' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
