"""One keystroke, top to bottom: admit, gather context, build the prompt, stream, filter, choose."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from pacenote.completion import admission
from pacenote.completion.candidate import Candidate
from pacenote.completion.choose import STAYS_ABOVE, best_piece, choose
from pacenote.completion.cursor import Cursor
from pacenote.completion.feedback.dismissals import Dismissals
from pacenote.completion.filters.pipeline import FilterPipeline
from pacenote.completion.generation.output import stream_output
from pacenote.completion.prompt.builder import build_prompt
from pacenote.completion.prompt.sizing import Sizing
from pacenote.completion.request import Request
from pacenote.completion.result import Completion
from pacenote.completion.services import Services
from pacenote.models.completion_model import CompletionModel
from pacenote.workspace.document import Document


class Completer:
    """Holds no state. What outlives a request is in `Services` or in the `EditorSession`."""

    def __init__(self, services: Services) -> None:
        self._services = services

    def admit(self, document: Document, cursor: Cursor, pause: str) -> Request:
        """Raises PacenoteError if nothing may be suggested there. `pause` describes the user's pause, if any."""
        services = self._services
        # 1. Admit: the settings are sound, and the file is neither excluded nor turned off.
        settings = admission.admit(cursor, document, pause, services)
        services.use_settings(settings)
        services.indexer.visit(document.path)
        return Request(services.workspace, document, cursor, settings, services.project(cursor.root, settings))

    async def suggest(
        self, request: Request, shown: Completion | None, dismissals: Dismissals
    ) -> AsyncGenerator[Completion, None]:
        """Yields the best completion at once, with no wait, and again whenever the model gets further.

        `shown` is the one on screen. The scheduler calls `generate` only if neither its cache nor the generation in
        flight fits the request.
        """
        services, piece, is_first = self._services, None, True
        async for answer in services.scheduler.candidates(request, self.generate):
            if is_first:
                # A cached answer is most likely on screen already, so no new draft competes with it.
                only_kept = bool(answer.suggestion.text or answer.rated)
                piece, is_first = services.drafts.propose(request, shown, only_kept=only_kept), False
            # 6. Estimate the chance of each piece of the model's answer so far and of the drafts, and choose one.
            if answer.rated:
                answer, piece = self._weighed(request, answer, piece)
            completion = choose(request, piece, answer, dismissals)
            if completion.source == "model" and not answer.rated:
                piece = None  # ghost text must not flicker, so a draft that has lost does not come back
            yield completion

    def _weighed(
        self, request: Request, answer: Candidate, shown: Candidate | None
    ) -> tuple[Candidate, Candidate | None]:
        """The answer with the chance of its likeliest piece, and the piece to show."""
        services, settings = self._services, request.settings.completion
        services.drafts.prepare(request)
        least = min(settings.min_confidence, STAYS_ABOVE)
        pieces = services.estimator.pieces(request.cursor, answer, least, with_drafts=settings.drafts)
        chances = (each.confidence or 0 for each in pieces if each.source == "model" and len(each.suggestion.text) > 1)
        return replace(answer, confidence=max(chances, default=None)), best_piece(
            pieces, shown, settings.min_confidence
        )

    async def generate(
        self, request: Request, lines: list[str], model: CompletionModel
    ) -> AsyncGenerator[Candidate, None]:
        """Yields the model's answer as it grows. This goes on past the request while the user types along it.

        `lines` are the file's at the time of the request.
        """
        sizing = Sizing(model, request.settings.completion, await model.traits())
        # 2. Gather as much context as the model can read in time: this file around the cursor, and parts of others.
        context = await self._services.planner.gather(request, lines, sizing, sizing.for_answer(request.invoked))
        # 3. Build the prompt, in the model's own format.
        prompt = build_prompt(context, request.cursor, sizing.traits, sizing.settings.max_tokens)
        filters = FilterPipeline.of(request, context.anchor, sizing.traits.format)
        candidate = Candidate.pending()
        # 4. Stream the answer. Leaving this block closes the connection, which stops the model.
        async with aclosing(stream_output(model, sizing.traits, prompt, context.excerpts, request)) as outputs:
            async for output in outputs:
                # 5. Filter it again each time another line, or word, is complete.
                is_longer = candidate.output and output.ready != candidate.output.ready
                yield (candidate := filters.apply(output) if is_longer else replace(candidate, output=output))
                if candidate.suggestion.final:
                    return
