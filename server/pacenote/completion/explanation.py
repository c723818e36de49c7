"""The report on why this suggestion, or why none. It is built from the candidates when someone asks."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

from pacenote.completion.candidate import Candidate, FilterStep
from pacenote.models.base import TextRequest

TIMINGS = {
    "answerMs": "This answer: {:,.0f} ms after the request",
    "firstTokenMs": "The model's first token: {:,.0f} ms",
    "totalMs": "The model's whole answer: {:,.0f} ms",
    "promptTokensComputed": "Prompt tokens read: {:,.0f}",
    "promptTokensReused": "Prompt tokens that it had read before: {:,.0f}",
}


@dataclass(frozen=True)
class Explanation:
    """Its fields, apart from `milliseconds`, are those of `pacenote/explain`."""

    suggestion: str
    source: str
    reason: str
    confidence: float | None  # the chance that the suggestion is right, where that can be estimated
    milliseconds: float
    model: str = ""
    format: str = ""
    prompt: str = ""
    suffix: str | None = None  # where it is sent in a field of its own
    forced: str = ""
    raw: str = ""
    filters: tuple[FilterStep, ...] = ()
    timings: dict[str, float] = field(default_factory=dict)
    sources: tuple[tuple[str, str], ...] = ()
    chances: tuple[tuple[str, float | None], ...] = ()

    def as_json(self) -> dict[str, Any]:
        fields = {name: value for name, value in asdict(self).items() if name != "milliseconds"}
        return fields | {"sources": [{"path": path, "reason": reason} for path, reason in self.sources]}

    def __str__(self) -> str:
        filters = (f"{step.name}: {f'left {step.text!r}' if step.changed else 'no change'}" for step in self.filters)
        timings = ({"answerMs": self.milliseconds} if self.milliseconds else {}) | self.timings
        sections = {
            "Reason": self.reason,
            "Suggestion": self.suggestion,
            "Model": self.model and f"{self.model}, format {self.format}",
            "Timings": "\n".join(TIMINGS[name].format(value) for name, value in timings.items()),
            "Other files": "\n".join(f"{path}: {reason}" for path, reason in self.sources),
            "Model's answer": self.raw and repr(self.raw),
            "Filters": "\n".join(filters),
            "Prompt": self.prompt,
            "Suffix field": self.suffix,
            "Start forced on the answer": self.forced and repr(self.forced),
        }
        return "\n\n".join(f"--- {title}\n{text}" for title, text in sections.items() if text)


def explain(chosen: Candidate, answer: Candidate, milliseconds: float) -> Explanation:
    """`answer` is the model's, whether or not it was `chosen`."""
    text, output, reason = chosen.suggestion.text, answer.output, answer.reason or _fate_of(answer)
    confidence = chosen.confidence if text else None
    if answer.rated and answer.suggestion.text and not answer.reason:
        reason = "From the cache. " * answer.is_cached + _estimate_of(chosen, answer)
    if chosen.source == "draft":
        reason = f"Drafted from the project's own code, and {chosen.confidence:.0%} sure. {reason}".rstrip()
    report = Explanation(text, chosen.source if text else "none", reason, confidence, milliseconds)
    if output is None:
        return report
    timings = {
        "promptTokensComputed": output.prefill.computed if output.prefill else None,
        "promptTokensReused": output.prefill.reused if output.prefill else None,
        "firstTokenMs": output.first_token_ms,
        "totalMs": output.elapsed_ms if answer.suggestion.final and not answer.error else None,
    }
    if isinstance(output.prompt, TextRequest):
        report = replace(report, suffix=output.prompt.suffix, forced=output.prompt.forced)
    return replace(
        report,
        model=output.model,
        format=output.format,
        prompt=output.prompt.text,
        raw=output.text,
        filters=answer.filters,
        timings={name: value for name, value in timings.items() if value is not None},
        sources=output.sources,
        chances=output.probabilities.tokens,
    )


def _estimate_of(chosen: Candidate, answer: Candidate) -> str:
    text, said = chosen.suggestion.text, answer.suggestion.text
    if chosen.source == "draft":
        return "The model's answer is less likely."
    if not text:
        chance = f"at most {answer.confidence:.0%} likely" if answer.confidence else "too short or too unlikely"
        return f"The model's answer is {chance} to be right, so completion.min_confidence holds it back."
    rest = " Drafts gave its end." if len(text) > len(said) else " The rest is less sure." if text != said else ""
    return f"The model suggested this, and it is {chosen.confidence:.0%} likely to be right.{rest}"


def _fate_of(answer: Candidate) -> str:
    if not answer.suggestion.final:
        return "The model has not finished its answer for this place."
    if answer.output is None:
        return ""
    start = "From the cache. " if answer.is_cached else ""
    if not answer.output.text.strip():
        return f"{start}The model had nothing to add here."
    if answer.filters[-1].text:
        return f"{start}The model suggested this."
    culprit = next(step.name for step in answer.filters if not step.text.strip())
    return f"{start}The {culprit} filter left nothing of the model's answer."
