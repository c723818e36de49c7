"""Every text sent to a model is a template in `prompts/`. A file of the same name beside the user's settings wins."""

import re
from pathlib import Path

from jinja2 import FileSystemLoader, StrictUndefined
from jinja2.sandbox import SandboxedEnvironment

from pacenote.config.layers import user_file
from pacenote.errors import SettingsError

PACKAGE = Path(__file__).parent
SHIPPED = PACKAGE / "prompts" if (PACKAGE / "prompts").is_dir() else PACKAGE.parents[1] / "prompts"


class Templates:
    def __init__(self) -> None:
        self._own = user_file().parent / "prompts"
        self._environment = SandboxedEnvironment(
            loader=FileSystemLoader([self._own, SHIPPED], encoding="utf-8-sig"),
            undefined=StrictUndefined,
            trim_blocks=True,
        )

    def names(self, folder: str) -> list[str]:
        found = (Path(name) for name in self._environment.list_templates(["jinja"]))
        return [path.stem for path in found if path.parent == Path(folder)]

    def heading(self, name: str) -> str:
        """The comment that the template starts with, if any."""
        assert self._environment.loader
        try:
            source = self._environment.loader.get_source(self._environment, f"{name}.jinja")[0]
        except (OSError, UnicodeDecodeError) as error:
            raise SettingsError(f"{self._own / name}.jinja cannot be read: {error}. Save it as UTF-8.") from error
        comment = re.match(r"\s*\{#-?(.*?)-?#\}", source, re.DOTALL)
        return " ".join(comment[1].split()) if comment else ""

    def render(self, name: str, /, **values: object) -> str:
        try:
            return self._environment.get_template(f"{name}.jinja").render(values)
        except Exception as error:  # a user's template can raise anything
            raise SettingsError(f"{self._own / name}.jinja cannot be rendered: {error}. Mend or delete it.") from error
