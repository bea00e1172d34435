"""What `audit` found: in the terminal, as JSON and as a page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from html import escape

from evigate.cli import options as o
from evigate.cli.terminal import console, plain
from evigate.errors import one_line
from evigate.guard.calls import as_json
from evigate.guard.findings import Finding
from evigate.guard.messages import Message
from evigate.guard.transcripts import Audited, Cost, Transcript
from evigate.kernel.record.result import cost_in_words
from evigate.support import html_report

_BY_LOCAL_MODELS = (
    "No language model judged, so honest sentences that small models cannot confirm are listed too. "
    "Try --judge PROVIDER:MODEL."
)
_STYLE = """<style>
details{border-top:1px solid #8884;padding:.6rem 0}summary{cursor:pointer}
.message{display:grid;grid-template-columns:7rem minmax(0,1fr);gap:.8rem;margin:.5rem 0}
.text{white-space:pre-wrap;overflow-wrap:anywhere}.dim{opacity:.7}
.tool{font:13px/1.4 ui-monospace,monospace;max-height:7rem;overflow:auto}
mark{background:#e0702a44;color:inherit}
.finding{border-left:3px solid #e0702a;margin:.5rem 0;padding:.1rem .8rem}.finding p{margin:.2rem 0}
</style>"""


def show(result: Audited, json: bool) -> None:
    if json:
        return o.print_json(result.model_dump(mode="json", exclude_none=True), lines=True)
    out = console()
    for finding in result.findings:
        place = plain(f"{one_line(result.id, 60)}, message {finding.message}", "bold")
        out.print(place, plain(finding.reason, "red"))
        out.print(plain(f"  ✗ {one_line(finding.text, 400)}"))
        out.print(plain(f"    {one_line(finding.detail, 600)}", "yellow"))
        for shown in finding.evidence:
            out.print(plain(f"    {shown.source}: {shown.text}", "dim"))
        out.print()
    for unmet in result.unmet or ():
        out.print(
            plain(" UNMET ", "bold reverse red"), plain(f"{one_line(result.id, 60)}: {unmet}")
        )
    return None


def summary(results: Sequence[Audited], bad: int, *, is_local: bool = False) -> str:
    def stopped(kind: str) -> int:
        return sum(
            len({found.message for found in one.findings if found.kind == kind}) for one in results
        )

    replies, writes = (sum(getattr(one, name) for one in results) for name in ("replies", "writes"))
    lines = [
        f"Transcripts: {len(results):,}. Would have been stopped: "
        f"{stopped('reply'):,} of {replies:,} replies, {stopped('write'):,} of {writes:,} writes."
    ]
    if left := bad + sum(bool(one.error) for one in results):
        lines.append(f"Not audited, or only in part: {left:,}.")
    if tested := [one for one in results if one.unmet is not None]:
        lines.append(f"As expected: {sum(not one.unmet for one in tested):,} of {len(tested):,}.")
    cost = sum((one.cost for one in results), Cost())
    money = cost_in_words(cost.money, cost.unpriced_tokens) or "$0"
    paid = f"The judge: {cost.calls:,} calls, {cost.tokens:,} tokens, {money}."
    return "\n".join([*lines, _BY_LOCAL_MODELS if is_local else paid])


def page(audited: Sequence[tuple[Audited, Transcript]], bad: Sequence[str], summed_up: str) -> str:
    """Each conversation that has anything to show, whole, with its findings in their places."""
    reasons = Counter(found.reason for result, _ in audited for found in result.findings)
    problems = [*bad, *(f"{result.id}: {result.error}" for result, _ in audited if result.error)]
    shown = [pair for pair in audited if pair[0].findings or pair[0].unmet]
    return html_report.page(
        "What a guard would have stopped",
        _STYLE,
        f'<p class="text">{escape(summed_up)}</p>',
        html_report.table("Reasons", ["reason", "findings"], reasons.most_common()),
        html_report.table("Not audited", ["problem"], ([problem] for problem in problems)),
        "<h2>Conversations</h2>" * bool(shown),
        *(_conversation(*pair, is_open=len(shown) <= 5) for pair in shown),
    )


def _conversation(result: Audited, transcript: Transcript, *, is_open: bool) -> str:
    reasons = ", ".join(dict.fromkeys(found.reason for found in result.findings))
    title = f'<b>{escape(one_line(result.id, 80))}</b> <span class="dim">{escape(reasons)}</span>'
    unmet = "".join(f'<p class="finding">Unmet: {escape(line)}</p>' for line in result.unmet or ())
    spoken = (message for message in transcript.messages if message.role != "system")
    messages = "".join(_message(message, result.findings) for message in spoken)
    return f"<details{' open' * is_open}><summary>{title}</summary>{unmet}{messages}</details>"


def _message(message: Message, findings: Sequence[Finding]) -> str:
    own = [
        found
        for found in findings
        if found.message == message.place and message.role == "assistant"
    ]
    text = escape(message.text)
    for sentence in {escape(found.text) for found in own if found.kind == "reply" and found.text}:
        text = text.replace(sentence, f"\0{sentence}\1", 1)
    text = text.replace("\0", "<mark>").replace("\1", "</mark>")
    style = 'class="text tool dim" tabindex="0"' if message.role == "tool" else 'class="text"'
    calls = (escape(f"{call.name} {as_json(call.args)}") for call in message.calls)
    body = [
        f"<div {style}>{text}</div>",
        *(f'<div class="text tool">{call}</div>' for call in calls),
    ]
    label = f'<div class="dim">{message.place} · {message.role}</div>'
    return f'<div class="message">{label}<div>{"".join([*body, *_findings(own)])}</div></div>'


def _findings(findings: Sequence[Finding]) -> Iterator[str]:
    for found in findings:
        evidence = (escape(f"{shown.source}: {shown.text}") for shown in found.evidence)
        lines = "".join(f'<p class="text dim">{line}</p>' for line in evidence)
        yield f'<div class="finding"><p><b>{escape(found.reason)}</b> {escape(found.detail)}</p>{lines}</div>'
