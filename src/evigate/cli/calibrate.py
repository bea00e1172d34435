"""`calibrate`."""

from __future__ import annotations

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evigate.cli import options as o
from evigate.errors import UsageError

if TYPE_CHECKING:
    from evigate.decisions.assessment import Example

_OUT_OF_SCOPE = ("", "null", "oos", "out_of_scope")


def calibrate(
    train: Annotated[Path, typer.Option(metavar="FILE", help="Rows of {text, label} to fit on.")],
    calibration: Annotated[
        Path, typer.Option(metavar="FILE", help="Other rows, for the threshold.")
    ],
    test: Annotated[Path, typer.Option(metavar="FILE", help="Yet others, for the figures.")],
    risk: Annotated[float | None, typer.Option(help="The most that may be wrong, as 0.02.")] = None,
    confidence: Annotated[float, typer.Option(help="With which --risk holds.")] = 0.95,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the decision.")] = None,
    html: o.HtmlOption = None,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> None:
    """Fit a closed decision on labelled rows, and measure it. An empty label is out of scope."""
    from evigate.cli.terminal import Activity, show_table
    from evigate.decisions import Classifier, Decision, assessment
    from evigate.decisions.classifier import embeddings_for
    from evigate.support import html_report

    if out and not out.parent.is_dir():
        raise UsageError(f"there is no folder {out.parent}; make it, or choose another --out")
    read = [_examples(file) for file in (train, calibration, test)]
    fitting, tuning, testing = sets = _with_one_spelling(read)
    warnings = _warnings(*sets)
    models = o.config_from(o.origin_of(config)).models
    model = embeddings_for([each.text for each in fitting], models)
    with Activity().showing():
        decision = Decision(Classifier.fit((each[:2] for each in fitting), model=model))
        decision = decision.calibrated(
            (each[:2] for each in tuning), risk=risk, confidence=confidence
        )
        tried = assessment.try_all(decision, testing)
    found = assessment.assess(decision, tried)
    if (found.threshold or 0) > 1:
        warnings.append("that risk cannot be shown, so nothing is decided; add rows, or allow more")
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)
    if out:
        decision.save(out)
    if html:
        html_report.write(html, assessment.report(found, tried))
    if json:
        return o.print_json(found.model_dump(mode="json") | {"warnings": warnings})
    show_table(*assessment.summary(found))
    return print(
        f"Saved to {out}." if out else "Add --out FILE to keep it, or --html FILE for plots."
    )


def _examples(file: Path) -> list[Example]:
    from evigate.cli.input_rows import checked_rows
    from evigate.decisions.assessment import Example

    def check(row: dict[str, Any]) -> None:
        if not isinstance(row.get("text"), str) or not row["text"].strip() or "label" not in row:
            raise UsageError("it has no text or no label; give each row both")

    found = []
    for row in checked_rows(file, check):
        label = "" if row["label"] is None else " ".join(str(row["label"]).split())
        group = str(row["slice"]) if row.get("slice") else None
        found.append(Example(row["text"], None if label.lower() in _OUT_OF_SCOPE else label, group))
    return found


def _with_one_spelling(sets: list[list[Example]]) -> list[list[Example]]:
    """`Billing` and `billing` are one label, spelt as it is most often."""
    counts = Counter(each.label for rows in sets for each in rows if each.label)
    usual = {label.casefold(): label for label, _ in reversed(counts.most_common())}
    return [
        [x._replace(label=x.label and usual[x.label.casefold()]) for x in rows] for rows in sets
    ]


def _warnings(train: list[Example], calibration: list[Example], test: list[Example]) -> list[str]:
    from evigate.text.script import printable, wording_key

    sets = {"training": train, "calibration": calibration, "test": test}
    texts = {name: {wording_key(each.text) for each in rows} for name, rows in sets.items()}
    pairs = (("calibration", "test"), ("training", "calibration"), ("training", "test"))
    found = [
        f"{a} and {b} rows overlap in {len(shared):,} texts, which flatters the figures"
        for a, b in pairs
        if (shared := texts[a] & texts[b])
    ]
    unseen = {x.label for x in (*calibration, *test) if x.label} - {each.label for each in train}
    return found + [printable(f"no training row has the label {x!r}") for x in sorted(unseen)[:5]]
