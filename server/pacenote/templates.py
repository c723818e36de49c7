"""Every text sent to a model is a template in `prompts/`. A file of the same name beside the user's settings wins."""

from pathlib import Path

from jinja2 import FileSystemLoader, StrictUndefined
from jinja2.sandbox import SandboxedEnvironment

from pacenote.config.layers import user_file
from pacenote.errors import SettingsError


class Templates:
    def __init__(self) -> None:
        package = Path(__file__).parent
        shipped = package / "prompts" if (package / "prompts").is_dir() else package.parents[1] / "prompts"
        self._own = user_file().parent / "prompts"
        self._environment = SandboxedEnvironment(
            loader=FileSystemLoader([self._own, shipped], encoding="utf-8-sig"),
            undefined=StrictUndefined,
            trim_blocks=True,
        )

    def render(self, name: str, /, **values: object) -> str:
        try:
            return self._environment.get_template(f"{name}.jinja").render(values)
        except Exception as error:  # a user's template can raise anything
            raise SettingsError(f"{self._own / name}.jinja cannot be rendered: {error}. Mend or delete it.") from error
