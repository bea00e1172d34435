"""`tune`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evigate.cli import options as o
from evigate.cli.evaluate import Cases, cases_in

if TYPE_CHECKING:
    from evigate.evaluation.tuning import Example, Tuning

_LANGUAGES = {
    "en": "English",
    "zh": "Chinese",
    "across": "Across English and Chinese",
    "en-reference": "English reference prose",
    "en-lookup": "Search queries on English reference prose",
    "zh-reference": "Chinese reference prose",
}


def tune(
    cases: Cases,
    docs: o.DocsOption = None,
    max_risk: o.MaxRiskOption = None,
    confidence: Annotated[
        float, typer.Option(min=0.5, max=0.999, help="How sure the bound on the risk is.")
    ] = 0.9,
    out: Annotated[
        Path, typer.Option(metavar="FILE", callback=o.in_a_folder, help="The file to write.")
    ] = Path("evigate-tuned.json"),
    html: o.HtmlOption = None,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> None:
    """Fit the local judge to your own cases. It shows what each level of risk answers."""
    from evigate.cli.session import Session
    from evigate.evaluation import tuning
    from evigate.support import html_report

    origin = o.origin_of(config, docs=docs, max_risk=max_risk, model="local", judge="local")
    # The file that the configuration names may be the one to be written, and not there yet.
    with Session(origin | {"tuned": False}, store or ":memory:", asking=True) as session:
        risk = session.agent.config.agent.max_risk
        chosen = tuning.usable(cases_in(cases), risk, confidence)
        examples = session.run(tuning.examples_of(session.agent, chosen))
    weights, found = tuning.tune(examples, risk, confidence)
    html_report.write(out, weights.model_dump_json(indent=2) + "\n")
    if html:
        curves = {_LANGUAGES[each.pairing]: each.curve for each in found}
        tables = (html_report.table(_LANGUAGES[x.pairing], *_table(x, confidence)) for x in found)
        plot = html_report.plot("Your cases", "coverage", "risk", curves, top=0.5)
        html_report.write(html, html_report.page("Risk and coverage", plot, *tables))
    if json:
        return o.print_json({"file": str(out), "tunings": [each.model_dump() for each in found]})
    for each in found:
        _show(each, risk, confidence)
    for line in _left_out(examples, found):
        print(line)
    return print(
        f"Wrote {out}. To use it, put this under [agent] in evigate.toml:\ntuned = '{out}'"
    )


def _table(found: Tuning, confidence: float) -> tuple[list[str], list[list[object]]]:
    header = ["max_risk", "threshold", "coverage", "wrong", f"risk at most ({confidence:.0%} sure)"]
    return header, [
        [
            point.max_risk,
            f"{point.threshold:.3f}",
            f"{point.coverage:.0%}",
            f"{point.wrong} of {point.answered}",
            f"{point.max_risk:.0%}" if point.proved else "not proved",
        ]
        for point in found.points
    ]


def _left_out(examples: Sequence[Example], found: Sequence[Tuning]) -> Iterator[str]:
    tuned = {each.pairing for each in found}
    for pairing, count in Counter(x.pairing for x in examples if x.pairing not in tuned).items():
        if pairing:
            yield (
                f"{_LANGUAGES[pairing]}: {count} cases, too few to tune. "
                "max_risk applies to them with the shipped thresholds, and is not proved."
            )
        else:
            yield f"No passage to judge: {count} cases. `eval` counts them, and this does not."


def _show(found: Tuning, risk: float, confidence: float) -> None:
    from evigate.cli.terminal import show_table
    from evigate.evaluation.tuning import CASES_FOR_WEIGHTS

    fitted = (
        "Half of them fitted the weights, and the other half these thresholds."
        if found.weights_fitted
        else f"They fitted the thresholds; {CASES_FOR_WEIGHTS} would fit the weights too."
    )
    print(f"{_LANGUAGES[found.pairing]}: {found.cases} cases. {fitted}")
    show_table(*_table(found, confidence))
    if not next(point.proved for point in found.points if point.max_risk == risk):
        needed = found.cases_needed
        advice = f"That needs about {needed} cases" if needed else "Too many sure answers are wrong"
        print(
            f"max_risk = {risk} is not proved, so it keeps at least the shipped threshold. {advice}."
        )
    print()
