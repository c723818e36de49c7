"""Asks a model to explain a verdict that has been reached without it."""

import asyncio
import json
from typing import Annotated

from pacenote.config.schema import NO_MODEL
from pacenote.errors import PacenoteError
from pacenote.pipeline.answers import AnswerSchema, AnyCase, Text, at_most
from pacenote.pipeline.canary.policy import CanaryVerdict, Judgement, Metrics
from pacenote.pipeline.step import Step

MOST_SECONDS = 60  # a bad canary is serving users meanwhile


class Explained(AnswerSchema):
    verdict: Annotated[CanaryVerdict, AnyCase]
    explanation: Annotated[Text, at_most(600)]


async def explain(step: Step, judgement: Judgement, metrics: Metrics) -> str:
    """The explanation, or "" if there is no model or it disagrees. No failure here may pass for a verdict."""
    if (step.settings.pipeline.model or step.settings.chat.model).lower() in ("", NO_MODEL):
        return ""
    try:
        request = step.templates.render("pipeline/canary_request", **vars(judgement), metrics=json.dumps(metrics))
        answer = await asyncio.wait_for(step.ask("canary", Explained, request), MOST_SECONDS)
    except (Exception, asyncio.CancelledError) as error:
        cause = str(error) if isinstance(error, PacenoteError) else f"It ended with {type(error).__name__}."
        step.notice(f"The model gave no explanation. {cause}")
        return ""
    if answer.verdict != judgement.verdict:
        step.notice("The model's verdict was not the policy's, so its explanation was discarded.")
        return ""
    return answer.explanation.strip()
