"""What is left to spend. A charge is a mapping from counters to amounts."""

from __future__ import annotations

from decimal import Decimal

from evigate.kernel.observations import Reserve, Settle
from evigate.kernel.record import events as e
from evigate.kernel.record.judgement import Judgement, Query, unchecked
from evigate.kernel.record.policy import Budget, Policy
from evigate.kernel.record.state import Gap, State
from evigate.kernel.step import LEASE, NeedWait, Step

ONE = Decimal(1)


def command_limit(budget: Budget) -> int:
    return budget.commands or 40 + 5 * budget.attempts


def character_limit(budget: Budget) -> int:
    return budget.characters or 100_000 + 4000 * budget.top_k * budget.attempts


def judge_limit(budget: Budget) -> int:
    return 200 + 20 * budget.attempts if budget.judge_calls is None else budget.judge_calls


def run_limit(state: State, budget: Budget) -> int:
    allowance = state.started.allowance
    return budget.attempts if allowance is None else min(allowance, budget.attempts)


def gap_limit(budget: Budget, gap: Gap) -> int:
    if gap.critical:
        return budget.attempts_per_gap
    minor = budget.attempts_per_minor_gap
    if minor is None:
        minor = max(1, budget.attempts_per_gap - 1)
    return min(minor, budget.attempts_per_gap)


def seconds_left(state: State, budget: Budget, *, final: bool = False) -> float:
    share = 1 if final else 1 - float(budget.kept_for_answer)
    return budget.seconds * share - state.active.total_seconds()


def attempts_left(state: State, budget: Budget, gap: Gap | None = None) -> int:
    """How many more searches the run, or one gap, may make."""
    left = [run_limit(state, budget) - state.used("attempts")]
    if gap:
        left.append(gap_limit(budget, gap) - state.used(f"gap:{gap.id}"))
        if not gap.critical:
            left.append(budget.attempts - budget.reserved_for_critical - state.used("minor"))
    return max(0, int(min(left)))


def questions_left(state: State, budget: Budget) -> int:
    return max(0, budget.user_questions - int(state.used("user_questions")))


def limit_on_gap(state: State, budget: Budget, gap: Gap) -> str | None:
    """The limit that leaves this gap no search of any source."""
    if state.used("attempts") >= run_limit(state, budget):
        return "attempts"
    if state.used(f"gap:{gap.id}") >= gap_limit(budget, gap):
        return "attempts_per_gap"
    if not attempts_left(state, budget, gap):
        return "reserved_for_critical"
    if state.used("characters") >= character_limit(budget):
        return "characters"
    return "seconds" if seconds_left(state, budget) <= 0 else None


def limit_on_source(state: State, policy: Policy, name: str) -> str | None:
    """The limit that rules out this source, though another may still be searched."""
    source, budget = policy.sources[name], policy.budget
    money = None if budget.money is None else budget.money * (1 - budget.kept_for_answer)
    limits = (
        ("attempts_per_source", f"source:{name}", ONE, source.attempts),
        ("attempts_per_channel", f"channel:{source.channel}", ONE,
         budget.attempts_per_channel.get(source.channel)),
        ("risk_points", "risk_points", source.risk_points, budget.risk_points),
        ("money", "money", source.cost, money),
    )  # fmt: skip
    for limit, counter, amount, most in limits:
        if amount and most is not None and state.used(counter) + amount > most:
            return limit
    return None


def search_charges(policy: Policy, gap: Gap, name: str) -> dict[str, Decimal]:
    source = policy.sources[name]
    counters = ["attempts", f"gap:{gap.id}", f"source:{name}", f"channel:{source.channel}"]
    charges = dict.fromkeys(counters if gap.critical else [*counters, "minor"], ONE)
    extras = {"risk_points": Decimal(source.risk_points), "money": source.cost}
    return charges | {counter: amount for counter, amount in extras.items() if amount}


def reserve(step: Step, request: Reserve) -> None:
    """Charge a model call's upper bound before it is made, or record the limit that forbids it."""
    state, budget = step.state, step.policy.budget
    if request.turn and (request.turn in state.turns or state.end):
        raise NeedWait
    share = ONE if request.final else 1 - budget.kept_for_answer
    wanted = {
        "tokens": (Decimal(request.tokens), budget.tokens),
        "money": (request.money, budget.money),
        "judge_calls": (Decimal(len(request.queries)), judge_limit(budget)),
        "model_calls": (Decimal(request.tokens > 0), command_limit(budget)),
    }
    over = [
        counter
        for counter, (amount, most) in wanted.items()
        if amount and most is not None and state.used(counter) + amount > most * share
    ]
    if seconds_left(state, budget, final=request.final) <= 0:
        over.append("seconds")
    if over:
        skipped = [judged(query, unchecked("budget_exhausted")) for query in request.queries]
        step.emit(e.LimitReached(limit=over[0], purpose=request.purpose, judged=skipped))
        return
    step.emit(
        e.ModelCallStarted(
            id=f"M{len(state.model_calls) + 1}",
            purpose=request.purpose,
            charges={counter: amount for counter, (amount, _) in wanted.items() if amount},
            lease_until=step.now + LEASE,
            turn=request.turn,
            model=request.model,
        )
    )


def settle(step: Step, report: Settle) -> None:
    fields = {name: value for name, value in vars(report).items() if name != "call"}
    if report.call in step.state.leases:
        step.emit(e.ModelCallFinished(id=report.call, **fields))
    else:
        step.emit(e.ResultLate(work=report.call))


def judged(query: Query, judgement: Judgement) -> e.Judged:
    about = query.statement if query.op in ("supports", "follows", "means") else query.question
    about = " ".join(statement.text for statement in query.statements[:3]) or about
    return e.Judged(
        key=query.key, op=query.meaning or query.op, about=about[:200], judgement=judgement
    )
