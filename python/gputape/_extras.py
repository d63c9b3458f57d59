"""The packages that only some features need."""

import importlib
import shlex
import sys
from types import ModuleType


def require(module: str, extra: str, *companions: str) -> ModuleType:
    """`companions` are packages that the module needs for our use, but does not bring."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        raise ModuleNotFoundError(
            f"this needs {module}, which the extra gputape[{extra}] brings; install it with: "
            f"{shlex.quote(sys.executable)} -m pip install {' '.join((module, *companions))}",
            name=module,
        ) from None
