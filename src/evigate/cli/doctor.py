"""`doctor` and `download`: see that a set-up works before it is needed."""

from __future__ import annotations

import os
from typing import Annotated

import typer

from evigate.cli import options as o
from evigate.errors import UsageError, require_extra


def doctor(
    docs: o.DocsOption = None,
    logs: o.LogsOption = None,
    metrics: o.MetricsOption = None,
    model: o.ModelOption = None,
    judge: o.JudgeOption = None,
    temporal: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Try it too. Default: $TEMPORAL_ADDRESS.")
    ] = None,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> int:
    """Try each configured model, source and store once. It only reads, and exits 1 if any fails."""
    from evigate.agent.doctor import Finding, examine, finding
    from evigate.support.threads import run_sync
    from evigate.text.script import printable

    origin = o.origin_of(config, docs=docs, logs=logs, metrics=metrics, model=model, judge=judge)
    loaded, findings = o.config_from(origin), list[Finding]()

    def report(found: Finding) -> None:
        findings.append(found)
        if not json:
            print(printable(f"{'ok' if found.ok else 'FAIL':4}  {found.part}: {found.message}"))

    async def cluster() -> str:
        require_extra("temporalio", "temporal")
        from evigate.server.temporal import connect

        return f"namespace {(await connect(temporal)).namespace} answers"

    async def examine_all() -> None:
        async for found in examine(loaded, store):
            report(found)
        if temporal or os.environ.get("TEMPORAL_ADDRESS"):
            report(await finding("temporal", cluster))

    run_sync(examine_all())
    if json:
        o.print_json([found.model_dump() for found in findings])
    return int(not all(found.ok for found in findings))


def download(
    language: Annotated[
        str | None, typer.Option(metavar="en|zh", help="With en, Chinese cannot be read offline.")
    ] = None,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> None:
    """Fetch the local models now. For an image, or a machine that will have no network."""
    from evigate.cli.terminal import Activity
    from evigate.inference import encoder
    from evigate.support.cache import cache_folder

    if language not in (None, "en", "zh"):
        raise UsageError(f"--language is {language!r}; use en or zh")
    models = o.config_from(o.origin_of(config)).models.by_job().items()
    wanted = {job: name for job, name in models if language != "en" or "multilingual" not in job}
    with Activity().showing():
        for name in wanted.values():
            encoder.load(name)
    folder = cache_folder("models")
    if json:
        return o.print_json({"folder": str(folder), "models": wanted})
    return print(f"{len(wanted)} models are ready in {folder}.")
