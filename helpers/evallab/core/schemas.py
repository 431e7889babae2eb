"""A validator for a JSON Schema, without the second that jsonschema takes to import."""

import sys
from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

# Jupyter installs this for the rare `iri` format. It builds a parser when imported.
_SLOW = "rfc3987_syntax"


def validator_for(schema: Mapping[str, Any]) -> Any:
    """It checks formats too. A schema that is not valid raises."""
    validators = _import_validators()
    kind = validators.validator_for(schema, default=validators.Draft202012Validator)
    kind.check_schema(dict(schema))
    return kind(schema, format_checker=kind.FORMAT_CHECKER)


def _import_validators() -> Any:
    if _SLOW in sys.modules or not find_spec(_SLOW):
        return import_module("jsonschema.validators")
    on_first_use: Any = SimpleNamespace(
        is_valid_syntax=lambda *given: import_module(_SLOW).is_valid_syntax(*given)
    )
    sys.modules[_SLOW] = on_first_use
    try:
        return import_module("jsonschema.validators")
    finally:
        del sys.modules[_SLOW]
