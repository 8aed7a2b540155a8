"""Optional dependencies, with an error that says how to get them."""

from importlib import import_module
from typing import Any

from cirus.errors import MissingExtraError


def require(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"this needs {module.partition('.')[0]}, which comes with the '{extra}' extra: "
            f"in cirus's source folder, run pip install '.[{extra}]'"
        ) from error
