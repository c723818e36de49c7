"""The most that an experiment can cost, from its models' prices and the limits of each run."""

from collections import Counter
from collections.abc import Iterable

from pacenote.config.schema import ModelSettings, Settings
from pacenote.errors import SettingsError
from pacenote.lab.design import Design
from pacenote.lab.runs import RunKey
from pacenote.models import providers
from pacenote.models.chat_model import HOSTED_WINDOW


def most_a_run(design: Design, name: str) -> float | None:
    """The most that one run of an arm costs, in dollars. None for an external agent, or a paid model with no prices."""
    arm = design.arms[name]
    settings, is_agent = arm.settings, bool(design.spec.scenarios)
    model = settings.model_named(settings.agent.model or settings.chat.model if is_agent else settings.completion.model)
    if arm.agent or (model and providers.cost(model, 0, 0) is None):
        return None
    if model is None:
        return 0
    if is_agent:
        return _most_of_agent(settings, model)
    return _dearest(model, settings.completion.prompt_tokens, settings.completion.max_tokens)


def require_prices(design: Design) -> None:
    for name, arm in design.arms.items():
        if most_a_run(design, name) is None:
            lack = "is an external agent" if arm.agent else "has a paid model with no input_price and output_price"
            raise SettingsError(f"--max-usd needs the cost of every arm, and arms.{name} {lack}.")


def forecast(design: Design, waiting: Iterable[RunKey], max_usd: float | None) -> str:
    """Says the most that the waiting runs can cost. Empty if they are free."""
    runs = Counter(arm for _, arm, _ in waiting)
    costs = {arm: most_a_run(design, arm) for arm in design.arms if runs[arm]}
    if unknown := [arm for arm, usd in costs.items() if usd is None]:
        cause = "an external agent, or a paid model with no input_price and output_price"
        return f"The most that this can cost is unknown, because of {', '.join(unknown)}: {cause}."
    if not (most := sum(runs[arm] * (usd or 0) for arm, usd in costs.items())):
        return ""
    limit = "--max-usd sets a budget for the whole." if max_usd is None else f"It stops at ${max_usd:g} (--max-usd)."
    return f"The {runs.total():,} runs to do can cost at most ${most:,.{2 if most >= 1 else 4}f}. {limit}"


def _most_of_agent(settings: Settings, model: ModelSettings) -> float:
    """The most that one agent run costs. Its limits are checked between turns, so the last turn may pass them."""
    limits = settings.agent
    window = model.context_tokens if "context_tokens" in model.model_fields_set else HOSTED_WINDOW
    answer = min(settings.chat.max_tokens, window // 4)
    tokens = min(limits.max_turns * window, limits.max_tokens + window)
    written = min(limits.max_turns * answer, tokens)
    most = max(_dearest(model, tokens - written, written), _dearest(model, tokens, 0))
    return most if limits.max_usd is None else min(most, limits.max_usd + _dearest(model, window, answer))


def _dearest(model: ModelSettings, read: int, written: int) -> float:
    """The most that those tokens cost. Writing a prompt to the provider's cache may cost more than not caching it."""
    return max(providers.cost(model, read, written, cache_written=cached) or 0 for cached in (0, read))
