"""`pacenote canary`: whether to promote a canary or roll it back."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from pacenote.cli.output import BAD_USAGE, FAILURE, OUT_OF_BUDGET, JsonFlag, MaxUsdOption, ModelOption, fail, given
from pacenote.config.projects import project_here

CODES = {"promote": 0, "rollback": FAILURE, "inconclusive": OUT_OF_BUDGET}


def canary(
    metrics: Annotated[Path | None, typer.Option(metavar="FILE", help="The figures, as JSON.")] = None,
    prometheus: Annotated[str | None, typer.Option(metavar="URL", help="Query this server for them.")] = None,
    model: ModelOption = None,
    max_usd: MaxUsdOption = None,
    as_json: JsonFlag = True,
) -> None:
    """Judge a canary by the policy, and print JSON. Exits with 0 to promote, 1 to roll back, 3 if inconclusive."""
    from pacenote.cli.terminal import carry_out

    if (metrics is None) == (prometheus is None):
        fail("Give either --metrics FILE or --prometheus URL.", BAD_USAGE)
    try:
        code = carry_out(_run(metrics, prometheus or "", given(model=model, max_usd=max_usd)))
    except typer.Exit as failure:  # only the policy may exit with 1, which means a rollback
        code = BAD_USAGE if failure.exit_code == BAD_USAGE else OUT_OF_BUDGET
    except Exception as error:
        fail(f"There is no verdict, as Pacenote itself failed: {error!r}.", OUT_OF_BUDGET)
    raise typer.Exit(code)


async def _run(file: Path | None, url: str, flags: dict[str, Any]) -> int:
    from pacenote.cli.context import CommandContext
    from pacenote.pipeline.canary import policy, prometheus, sources
    from pacenote.pipeline.canary.explain import explain

    async with CommandContext(project_here(), {"pipeline": flags}) as context:
        step, limits, explanation = context.step(), context.settings.canary, ""
        try:
            metrics = sources.from_file(file) if file else await sources.from_prometheus(url, limits)
        except prometheus.NoDataError as error:
            metrics, judgement = {}, policy.Judgement("inconclusive", [str(error)])
        else:
            judgement = policy.judge(metrics, limits)
            explanation = await explain(step, judgement, metrics)
        words = {
            "explanation": explanation or " ".join(judgement.reasons),
            "explained_by": "model" if explanation else "policy",
        }
        print(json.dumps({**vars(judgement), **words, "metrics": metrics, **step.as_json()}), flush=True)
    context.account_for(step)
    return CODES[judgement.verdict]
