"""What a verdict can be about. The command line names these too, so this imports nothing heavy."""

from typing import Literal

Metric = Literal["success", "similarity", "seconds", "tokens", "lint"]
HIGHER_IS_BETTER = ("success", "similarity")
