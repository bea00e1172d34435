"""The text that a user sees, put together by code from the record."""

from __future__ import annotations

import itertools
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from evigate.errors import one_line
from evigate.kernel.answer import disputes, receipts, rejections, searches, workings
from evigate.kernel.answer.authority import Ground
from evigate.kernel.answer.nearest import nearest
from evigate.kernel.answer.phrases import heading, say, section
from evigate.kernel.answer.verdict import may_show
from evigate.kernel.grounding.claims import Draft, other_period, relied_on
from evigate.kernel.record.base import ASK_USER, Outcome
from evigate.kernel.record.evidence import Evidence
from evigate.kernel.record.judgement import NOT_READ
from evigate.kernel.record.policy import in_language
from evigate.kernel.record.result import Reason
from evigate.kernel.record.state import Gap
from evigate.kernel.step import Step
from evigate.text.script import printable, wording_key
from evigate.text.sentences import LIST_MARKER, without_marker

MAX_LISTED = 5
_UNREMARKABLE = ("admitted", "inadmissible", "no_result", "duplicate")
_ABOUT_A_GAP = ("critical_gap_unresolved", "gap_unresolved")
# Each of these has a section of its own.
_TOLD_ELSEWHERE = ("assumption", "action_failed", "write_pending", "write_partly_applied")


def _in_blocks(texts: Sequence[str]) -> Iterator[str]:
    """The items of a list stay together."""
    for is_list, run in itertools.groupby(texts, lambda text: bool(LIST_MARKER.match(text))):
        yield ("\n" if is_list else "\n\n").join(run)


class Renderer:
    def __init__(self, step: Step, drafts: Sequence[Draft]) -> None:
        self.step, self.state, self.policy = step, step.state, step.policy
        self.language = step.state.language
        self.delivered = [each for each in drafts if each.reason is None]
        self.withheld = [each for each in drafts if each.reason]
        cited = {one.id: one for each in self.delivered for one in each.evidence}
        self.cited = list(cited.values())
        self.nearest: list[Evidence] = []

    def say(self, key: str, **values: object) -> str:
        return say(key, self.language, otherwise=None, **values)

    def reason(self, ground: Ground) -> Reason:
        return Reason(code=ground.code, subject=ground.subject, message=self._message(ground))

    def _message(self, ground: Ground) -> str:
        code, subject = ground.code, ground.subject or ""
        if code in _ABOUT_A_GAP:
            return self._gap_line(self.state.gaps[subject])
        if code == "needs_review":
            subject = self._label(self.state.gaps[subject])
        rule = self.policy.rules.get(subject)
        if code == "rule_fired" and rule and rule.reason:
            return in_language(rule.reason, self.language)
        if code == "low_confidence" and subject:
            cause = say(f"cause.{subject}", self.language, otherwise=subject)
            return self.say("reason.verifier_failed", cause=cause)
        return self.say(f"reason.{code}", subject=subject, count=len(self.withheld))

    def _messages(self, grounds: Sequence[Ground]) -> Iterator[str]:
        """A conflict is both a gap and a reason of its own, and is told once."""
        disputed = {ground.subject for ground in grounds if ground.code == "conflict"}
        return (
            self._message(g) for g in grounds if g.code == "conflict" or g.subject not in disputed
        )

    def _label(self, gap: Gap) -> str:
        if gap.origin == "conflict":
            return self.say("conflict.label")
        if gap.purpose == "runbook":
            return self.say("gap.runbook")
        is_the_owners = gap.origin in ("fact", "required") or (
            gap.origin == "proposed"
            and gap.proposed_by == "host"
            and not self.step.state.model_driven
        )
        if is_the_owners or may_show(self.step, gap.question, self.withheld):
            return self.say("quoted", text=one_line(gap.question, 200))
        return self.say("gap.unnamed")

    def _gap_line(self, gap: Gap) -> str:
        why = "unverified" if gap.origin == "verifier" else gap.stop_reason or "unresolvable"
        line = self.say(f"stop.{why}", gap=self._label(gap))
        last = gap.judged[-1] if gap.judged else None
        # Not a figure of the model's, nor the whole question in the words of a judge that picks.
        from_judge = (
            last and last.cause is None and not (last.weighed and last.label == "irrelevant")
        )
        items = [
            each for each in gap.missing if from_judge and may_show(self.step, each, self.withheld)
        ]
        items = [each for each in items if wording_key(each) != wording_key(gap.question)]
        return (
            f"{line} {self.say('gap.missing', items='; '.join(each.rstrip('?？.。') for each in items))}"
            if items
            else line
        )

    def text(self, outcome: Outcome, grounds: Sequence[Ground]) -> str:
        if [ground.code for ground in grounds] == ["no_question"]:
            return self.say("greeting")
        if outcome in ("AUTO", "ALLOW_DEGRADED"):
            told = [ground for ground in grounds if ground.code not in _TOLD_ELSEWHERE]
            limits = self._section("limits", [*self._messages(told), *self._failures()])
            blocks = [*self._claims(), *self._disputes(), limits]
        elif outcome == "ABSTAIN":
            blocks = [
                self.say("lead.partly" if self.cited or self.state.actions else "lead.ABSTAIN"),
                *self._abstention(grounds),
            ]
        else:
            decisive = [ground for ground in grounds if ground.outcome == outcome]
            blocks = [self.say(f"lead.{outcome}"), *self._handover(outcome, decisive)]
        done = section("actions", receipts.lines(self.state, self.policy), self.language)
        blocks.insert(int(outcome not in ("AUTO", "ALLOW_DEGRADED")), done)
        places = (f"[{n}] {self._place(each)}" for n, each in enumerate(self.cited, 1))
        blocks.append(self._section("sources", places, bullet="", most=None))
        return printable("\n\n".join(filter(None, blocks)))

    def _handover(self, outcome: Outcome, grounds: Sequence[Ground]) -> Iterator[str]:
        yield " ".join(dict.fromkeys(map(self._message, grounds)))
        by_rule = [ground.subject or "" for ground in grounds if ground.code.startswith("rule_f")]
        rules = [self.policy.rules[name] for name in by_rule if name in self.policy.rules]
        yield " ".join(dict.fromkeys(in_language(rule.advice, self.language) for rule in rules))
        if outcome == "ESCALATE":
            people = dict.fromkeys(in_language(rule.hand_to, self.language) for rule in rules)
            yield self.say("hand_to", who=", ".join(filter(None, people)) or self.say("reviewer"))
        yield from self._claims(listed=True)
        yield from self._disputes()

    def _abstention(self, grounds: Sequence[Ground]) -> Iterator[str]:
        named = any(ground.code in _ABOUT_A_GAP for ground in grounds)
        told = [g for g in grounds if not (named and g.code == "no_supported_claim")]
        told = [ground for ground in told if ground.code != "assumption"]  # they have their section
        if all(draft.reason == "conflict" for draft in self.withheld):  # and so do both its sides
            told = [ground for ground in told if ground.code != "claim_withheld"]
        attempts = [
            each
            for each in self.state.attempts.values()
            if each.started.channel != ASK_USER
            and not ((gap := self.state.gaps.get(each.started.gap)) and gap.settled and self.cited)
        ]
        attempts_told = attempts
        yield from self._claims(listed=True)
        yield from self._disputes()
        shows_passages = (
            not self.state.started.guarded
        )  # a tool's result is not written for the user
        self.nearest = nearest(self.state, grounds, self.cited) if shows_passages else []
        why = self._why_plainly(told)
        rejected = self._section("rejected", self._rejections())
        if rejected and rejections.hold_the_best_match(self.state):
            yield self.say("why.closest_inadmissible")
            yield rejected
            rejected = ""
            why = why and "told"
        if why is None:
            yield self._section("missing", self._messages(told), most=None)
        elif why != "told":
            yield self.say(f"why.{why}")
        if why:  # that line says as much
            attempts_told = [a for a in attempts if a.outcome not in _UNREMARKABLE or a.cause]
        critical = [
            self.state.gaps[g.subject or ""] for g in told if g.code == "critical_gap_unresolved"
        ]
        if critical and any(each.claim.conditional_on for each in self.delivered):
            depended_on = Counter(
                gap for each in self.delivered for gap in each.claim.conditional_on
            )
            yield self.say(
                "decisive", gap=self._label(max(critical, key=lambda g: depended_on[g.id]))
            )
        for rule in (
            self.policy.rules.get(g.subject or "") for g in told if g.code == "rule_fired"
        ):
            yield in_language(rule.advice, self.language) if rule else ""
        yield from self._nearest()
        yield self._section(
            "searched", (searches.attempt_report(a, self.language) for a in attempts_told)
        )
        yield rejected
        unread = (each for a in attempts if a.finished for each in a.finished.unread)
        yield self._section("unread", (one_line(f"{u.document}: {u.reason}") for u in unread))
        if shows_passages and (why or self.nearest):
            yield self.say("next.read" if self.nearest else "next.reword")

    def _why_plainly(self, grounds: Sequence[Ground]) -> str | None:
        """Where all that stays open is the user's own question, one sentence can say why."""
        gap = self.state.gaps.get(grounds[0].subject or "") if len(grounds) == 1 else None
        own = gap and wording_key(gap.question) == wording_key(self.state.started.question)
        if not (gap and own and gap.stop_reason == "unresolvable"):
            return None
        if gap.missing and gap.judged[-1].label != "irrelevant":  # a part is answered
            return None
        if gap.judged and gap.judged[-1].label == "unchecked":
            return "unchecked"
        if self.nearest:
            return "not_read" if gap.judged and gap.judged[-1].cause == NOT_READ else "unconfirmed"
        outcomes = {attempt.outcome for attempt in self.state.attempts_of(gap)}
        if not outcomes & {"admitted", "inadmissible", "no_result"}:
            return None
        return "inadmissible" if any(self._rejections()) else "not_found"

    def _nearest(self) -> Iterator[str]:
        for number, evidence in enumerate(self.nearest):
            lines = [f"- {self._place(evidence)}"]
            # The text of such a source must stay out of the record, and this text is recorded.
            if self.policy.sources[evidence.source].excerpts == "stored":
                lines.append(textwrap.indent(evidence.passage.text, "  ", lambda line: True))
            lead = [] if number else [heading("nearest", self.language)]
            yield "\n".join([*lead, *lines])

    def _failures(self) -> Iterator[str]:
        """For each gap left open, the searches that showed nothing either way."""
        for gap in (gap for gap in self.state.gaps.values() if not gap.settled):
            for attempt in self.state.attempts_of(gap):
                line = searches.attempt_report(attempt, self.language)
                told = any(line in each.text for each in self.delivered)
                if attempt.outcome in ("tool_failure", "no_result") and not told:
                    yield line

    def _rejections(self) -> Iterator[str]:
        cited = [each.passage for each in self.cited]
        for gate in rejections.worth_telling(self.state):
            evidence = self.state.evidence[gate.evidence]
            if evidence.passage not in cited:
                document = one_line(evidence.passage.document or evidence.source)
                yield f"{document}: {searches.rejection(gate, self.language)}"

    def _claims(self, *, listed: bool = False) -> Iterator[str]:
        """What holds, then what holds under which condition, then what was assumed."""
        groups: dict[str, list[Draft]] = {"": []}
        told = [each for each in self.delivered if each.claim.kind != "action"]
        for each in (
            each for each in told if not (each.is_aside and (listed or self._dangles(each)))
        ):
            gaps = (self.state.gaps[gap] for gap in each.claim.conditional_on)
            labels = ", ".join(self._label(gap) for gap in gaps if not gap.settled)
            groups.setdefault(labels, []).append(each)
        for labels, drafts in groups.items():
            texts = [self._claim(each) for each in drafts]
            yield self.say("conditional", gaps=labels) if labels else ""
            if listed and not labels:
                lines = (without_marker(text) for text in texts if "\n\n" not in text)
                yield self._section("holds", lines, most=None)
                texts = [text for text in texts if "\n\n" in text]
            yield from _in_blocks(texts)
        assumed = (x for each in self.delivered for one in each.workings for x in one.assumptions)
        yield self._section(
            "assumed", (workings.assumption(x, self.language) for x in assumed), most=None
        )

    def _dangles(self, aside: Draft) -> bool:
        """The lead-in of a list, when nothing is left of the list."""
        return aside.text.endswith((":", "：")) and aside is self.delivered[-1]

    def _disputes(self) -> Iterator[str]:
        for gap in (
            g for g in self.state.gaps.values() if g.origin == "conflict" and not g.settled
        ):
            yield self._section(
                "conflict", disputes.positions(self.state, gap, self._mark), most=None
            )
        yield self._section(
            "differs", disputes.differences(self.state, self.delivered, self._mark), most=None
        )

    def _mark(self, evidence: Evidence) -> str:
        if evidence not in self.cited:
            self.cited.append(evidence)
        return f"[{self.cited.index(evidence) + 1}]"

    def _claim(self, each: Draft) -> str:
        text = each.text
        if each.claim.kind == "judgement":
            text = self.say("judgement", text=text)
        elif each.workings:
            pass  # the working under it says where it comes from
        elif each.evidence and all(cited.is_message for cited in each.evidence):
            text = self.say("you_said", text=text)
        elif any(gap.purpose == "runbook" for gap in relied_on(self.state, each)):
            text = self.say("runbook", place=each.evidence[0].passage.context, text=text)
        if period := other_period(self.state, each):
            if period.endswith(" – …"):
                period = self.say("since", date=period.removesuffix(" – …"))
            text = self.say("period", period=period, text=text)
        on_own_line = text.endswith(("```", "|"))
        marked = f"{text}{chr(10) if on_own_line else ' '}{''.join(map(self._mark, each.evidence))}"
        return "\n".join(
            [marked.rstrip(), *(workings.shown(one, self.language) for one in each.workings)]
        )

    def _place(self, evidence: Evidence) -> str:
        if evidence.is_message:
            return self.say("source.user")
        passage = evidence.passage
        place = passage.locator.within(passage.document or evidence.source)
        version = (
            f"v{passage.version}" if (passage.version or "")[:1].isdigit() else passage.version
        )
        place = one_line(f"{place} ({version})" if version else place)
        return f"{place} {one_line(passage.url, 2000)}" if passage.url else place

    def _section(
        self, name: str, lines: Iterable[str], *, bullet: str = "- ", most: int | None = MAX_LISTED
    ) -> str:
        items = list(dict.fromkeys(lines))
        if most and len(items) > most:
            items[most:] = [self.say("more", count=len(items) - most)]
        return section(name, items, self.language, bullet)
