import json
from pathlib import Path
from typing import Annotated, Any

import typer

from pacenote.cli.output import BAD_USAGE, FAILURE, OUT_OF_BUDGET, JsonFlag, MaxUsdOption, ModelOption, fail, given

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
    raise typer.Exit(carry_out(_run(metrics, prometheus or "", given(model=model, max_usd=max_usd))))


async def _run(file: Path | None, url: str, flags: dict[str, Any]) -> int:
    import asyncio

    from pacenote.cli.desk import Desk
    from pacenote.pipeline.canary import policy, sources
    from pacenote.pipeline.canary.explain import explain
    from pacenote.workspace.workspace import project_here

    async with Desk(project_here(), {"pipeline": flags}) as desk:
        step, limits, said = desk.step(), desk.settings.canary, ""
        try:
            metrics = sources.from_file(file) if file else await sources.from_prometheus(url, limits)
        except (sources.NoDataError, asyncio.CancelledError) as error:  # exit 1 would mean a rollback
            metrics, judgement = {}, policy.Judgement("inconclusive", [str(error) or "It was stopped."])
        else:
            judgement = policy.judge(metrics, limits)
            said = await explain(step, judgement, metrics)
        words = {"explanation": said or " ".join(judgement.reasons), "explained_by": "model" if said else "policy"}
        print(json.dumps({**vars(judgement), **words, "metrics": metrics, **step.as_json()}), flush=True)
    desk.account_for(step)
    return CODES[judgement.verdict]
