"""A trace as a tree."""

from __future__ import annotations

from collections import Counter

from rich.text import Text
from rich.tree import Tree

from evigate.audit.guarded_turn import Step
from evigate.audit.trace import Trace, TracedAttempt, TracedEvidence, TracedGap
from evigate.cli.terminal import STYLES, plain
from evigate.errors import one_line
from evigate.kernel.answer.workings import in_words
from evigate.kernel.record.events import ResolutionJudged
from evigate.kernel.record.result import cost_in_words

_GOOD = ("resolved", "dismissed", "admitted", "supports", "PASS", "verified_applied")
_DRIVERS = {
    "host": "driven by host code",
    "local": "driven by the local planner, with no language model",
    "external": "driven by an outside agent",
    "llm": "driven by a language model",
}


def _line(*parts: Text | str | None) -> Text:
    return Text(" ").join(part if isinstance(part, Text) else plain(part) for part in parts if part)


def _verdict(word: str | None) -> Text:
    return plain(word or "pending", "green" if word in _GOOD else "yellow")


def _dim(text: str) -> Text:
    return plain(one_line(text, 160), "dim")


def tree_of(trace: Trace) -> Tree:
    root = Tree(plain(one_line(trace.question, 400), "bold"), guide_style="dim")
    started = f"{trace.started:%Y-%m-%d %H:%M:%S} UTC"
    root.add(
        _dim(f"{trace.run_id} · {started} · {_DRIVERS[trace.driver]} · config {trace.config_id}")
    )
    if trace.subject:
        root.add(_dim(f"asked for {trace.subject}"))
    if trace.groups:
        root.add(_dim(f"in the groups {', '.join(trace.groups)}"))
    for choice in trace.decisions:
        root.add(_dim(f"{choice.decision}: {choice.value or choice.status} → {choice.move}"))
    evidence = {each.id: each for each in trace.evidence}
    supplied = [each for each in trace.evidence if each.id.startswith("C")]
    for source, count in Counter(each.source for each in supplied).items():
        root.add(_dim(f"given without a search: {count} from {source}"))
    for gap in trace.gaps:
        _add_gap(root, gap, [each for each in trace.attempts if each.gap == gap.id], evidence)
    for attempt in trace.attempts:
        if all(attempt.gap != gap.id for gap in trace.gaps):
            _add_attempt(root, attempt, evidence)
    _add_research(root, trace)
    _add_actions(root, trace)
    for command in (each for each in trace.commands if each.refused):
        assert command.refused
        root.add(_line(command.name, _verdict("refused"), _dim(command.refused.message)))
    for flag in trace.flags:
        root.add(_line(f"rule {flag.rule}", plain(flag.outcome, "red"), flag.error))
    _add_decision(root, trace)
    for step in trace.turn.steps if trace.turn else ():
        _add_words(root, step)
    for signed in (signed for signed in trace.signed if signed.decision == "cancelled"):
        root.add(_line(plain(f"cancelled by {signed.by}", "bold"), _dim(signed.reason)))
    return root


def _add_words(root: Tree, step: Step) -> None:
    cut = [sentence for sentence in step.stretches if sentence.fate == "cut"]
    if step.kind == "reply":
        root.add(_line(plain("the user saw", "bold"), one_line(step.text, 2000)))
    elif cut:
        title = "a draft, sent back" if step.kind == "draft" else "beside a call"
        written = "".join(stretch.text for stretch in step.stretches)
        node = root.add(_line(plain(title, "bold"), one_line(written, 2000)))
        for sentence in cut:
            node.add(
                _line(
                    one_line(sentence.text), plain(sentence.reason, "red"), _dim(sentence.why or "")
                )
            )
    if step.blocked:
        root.add(_line(plain("blocking would have given", "bold"), one_line(step.blocked, 2000)))


def _add_gap(
    root: Tree, gap: TracedGap, attempts: list[TracedAttempt], evidence: dict[str, TracedEvidence]
) -> None:
    why = gap.stop_reason if gap.state == "unresolved" else None
    node = root.add(
        _line(
            plain(f"gap {gap.id}", "bold"),
            one_line(gap.question),
            _verdict(gap.state),
            why and f"({why})",
        )
    )
    weight = "critical" if gap.critical else "not critical"
    node.add(_dim(f"{gap.kind}, {weight}, as of {gap.as_of}. {gap.rationale or ''}"))
    for attempt in attempts:
        _add_attempt(node, attempt, evidence)
    for judged in gap.judged:
        cited = ", ".join(judged.evidence or judged.weighed) or "no admissible evidence"
        scored = judged.score and f"score {judged.score}, threshold {judged.threshold or '–'}"
        verdict = _verdict(_label_of(judged))
        step = node.add(_line(f"{judged.aim} with {cited}:", verdict, judged.cause, scored))
        if judged.answer:
            step.add(_dim(f"“{judged.answer}”"))
        for gate in (each for each in judged.rejected if each.reason != "semantic_irrelevance"):
            step.add(_line(one_line(gate.evidence, 40), _verdict(gate.reason)))
        for item in judged.missing:
            step.add(_line("missing:", one_line(item)))
    if gap.origin == "fact" and gap.answer:
        node.add(_line(f"read from {', '.join(gap.evidence)}:", gap.answer))


def _label_of(judged: ResolutionJudged) -> str:
    """A score below the threshold does not show that a passage is irrelevant."""
    unconfirmed = judged.label == "irrelevant" and judged.threshold
    return "not confirmed" if unconfirmed else judged.label or "refused"


def _add_attempt(parent: Tree, attempt: TracedAttempt, evidence: dict[str, TracedEvidence]) -> None:
    notes = [f"budget {attempt.budget_before}→{attempt.budget_after}", attempt.sufficiency]
    notes += [f"{attempt.latency_ms} ms"] if attempt.latency_ms else []
    notes += [f"by {attempt.expert}"] if attempt.expert else []
    notes += [f"{attempt.retries} retries"] if attempt.retries else []
    node = parent.add(
        _line(
            plain(f"attempt {attempt.id}", "bold"),
            one_line(f"{attempt.source} “{attempt.query}”", 140),
            _verdict(attempt.outcome),
            attempt.cause and f"({attempt.cause})",
            _dim(", ".join(filter(None, notes))),
        )
    )
    if attempt.detail:
        node.add(_dim(attempt.detail))
    for gate in attempt.evidence:
        each = evidence[gate.id]
        verdict = plain("✓", "green") if gate.admissible else plain("✗", "red")
        problem = gate.reason and plain(f"{gate.reason} {gate.detail or ''}".strip(), "red")
        place = one_line(each.locator.within(each.document or each.source))
        reply = _dim(f"“{each.text}”") if each.asked else None
        node.add(
            _line(
                verdict, _dim(gate.id), place, reply, problem, each.label and _verdict(each.label)
            )
        )
    for groups in attempt.kept_back:
        node.add(_dim(f"kept back: what is restricted to {one_line(groups)}"))
    for unread in attempt.unread:
        node.add(_line(plain("?", "yellow"), unread.document, _dim(f"not read: {unread.reason}")))


def _add_research(root: Tree, trace: Trace) -> None:
    for expert in trace.experts:
        brought = f"new: {len(expert.evidence)}, repeated: {len(expert.repeated)}"
        root.add(
            _line(
                plain(f"expert {expert.id}", "bold"),
                one_line(expert.task),
                _dim(f"{expert.gap}, {brought}"),
            )
        )
    for each in trace.disagreements:
        why = each.conflict or (f"explained by {each.aspect}" if each.aspect else "only suspected")
        node = root.add(_line(plain("disagreement", "bold"), _verdict(why)))
        for side in each.sides:
            node.add(_line(_dim(side.evidence), side.text))
    for calculated in trace.calculations:
        working = in_words(calculated.working, "en") if calculated.working else None
        root.add(_line(plain(f"calculation {calculated.id}", "bold"), working))
    for note in trace.notes:
        root.add(_line(plain(f"note {note.id}", "bold"), _dim(note.text)))
    for advice in trace.advice:
        opinion = {True: "sufficient", False: "not sufficient", None: "no opinion"}[
            advice.sufficient
        ]
        root.add(
            _line(plain("reviewer's advice", "bold"), opinion, _dim("; ".join(advice.missing)))
        )


def _add_actions(root: Tree, trace: Trace) -> None:
    for each in trace.actions:
        title = plain(f"action {each.id}", "bold")
        node = root.add(
            _line(title, one_line(f"{each.action} {each.args}"), _verdict(each.status), each.cause)
        )
        for approval in (x for x in trace.approvals if x.id == each.id):
            node.add(_line(f"approved by {approval.by}", _dim(approval.reason)))
        for objection in (found for found in trace.objections if found.id == each.id):
            node.add(
                _line(
                    "would have been denied", plain(objection.code, "red"), _dim(objection.message)
                )
            )
        if each.detail:
            node.add(_dim(each.detail))
    for text in trace.success_wording:
        root.add(_line(plain("success wording, let through", "bold"), one_line(text)))
    for review in trace.reviews:
        title = plain(f"review by {review.by}", "bold")
        root.add(_line(title, review.subject, one_line(review.decision), _dim(review.reason)))


def _add_decision(root: Tree, trace: Trace) -> None:
    if usage := trace.usage if trace.usage.tokens else None:
        cost = cost_in_words(usage.money, usage.unpriced_tokens)
        root.add(
            _dim(f"{usage.model_calls} model calls, {usage.tokens:,} tokens, {cost}".rstrip(", "))
        )
    for step in trace.model_steps:
        if step.finished and step.finished.error:
            root.add(
                _line(
                    f"{step.purpose} call {step.id}", _verdict("failed"), _dim(step.finished.error)
                )
            )
    for claim in trace.claims:
        grounds = _dim(", ".join([*claim.evidence, *claim.rests_on, *claim.steps]))
        root.add(
            _line(plain(claim.kind, "bold"), one_line(claim.text), _verdict("supports"), grounds)
        )
    for claim in trace.unverified:
        root.add(_line(plain(claim.kind, "bold"), one_line(claim.text), _verdict("unverified")))
    for held in trace.withheld:
        why = plain(f"{held.reason} {held.detail or ''}".strip(), "red")
        root.add(_line(plain("withheld", "bold"), one_line(held.text), why))
    if checked := trace.verifier:
        notes = "; ".join([*filter(None, [checked.cause]), *checked.missing, *checked.contradicted])
        root.add(_line(plain("verifier", "bold"), _verdict(checked.verdict), one_line(notes)))
    label = trace.outcome or trace.status
    node = root.add(_line(plain("outcome", "bold"), plain(label, f"bold {STYLES.get(label, '')}")))
    for reason in trace.reasons:
        node.add(_line(reason.code, reason.subject, _dim(reason.message)))
