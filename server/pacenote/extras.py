"""Heavy dependencies are extras. A missing one names its install command."""

from importlib.util import find_spec

from pacenote.errors import ActionError


def require(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise ActionError(f"This needs {module}. In Pacenote's clone, run `pip install '.[{extra}]'`.")
