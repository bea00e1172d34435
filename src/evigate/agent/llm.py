"""A language model drives the run. Its messages are in the ledger, so any process can go on."""

from __future__ import annotations

import itertools
import json
from collections.abc import Sequence

from evigate.agent.local import LocalPlanner
from evigate.agent.prose_answers import conclude_with_prose
from evigate.errors import Fault, UsageError, one_line
from evigate.kernel.observations import Reserve, Settle
from evigate.kernel.record import events as e
from evigate.kernel.replies import expert_reply
from evigate.kernel.rules import budget
from evigate.kernel.rules.topic import asks_nothing
from evigate.kernel.step import NeedWait
from evigate.kernel.tools import planners_tools
from evigate.llm import prompts
from evigate.llm.chat import (
    Chat,
    Completion,
    ContextOverflow,
    NoToolCalling,
    Prompt,
    ToolCall,
    Turn,
)
from evigate.runtime.metering import metered
from evigate.runtime.run import Run
from evigate.support.threads import side_by_side, within

MAX_IDLE_TURNS = 4  # in a row, with nothing but refusals and repeats
MAX_CALLS_IN_TURN = 16
MAX_EXPERT_TURNS = 4
SHORTENED = 600  # characters kept of each earlier tool result, once the context has overflowed
_PROGRESS = (
    e.GapOpened,
    e.GapChanged,
    e.EvidenceBound,
    e.MessageReceived,
    e.Calculated,
    e.ActionDispatched,
)


class LlmPlanner:
    """With `expert`, it is that expert: the same run and budget, and a transcript of its own."""

    def __init__(self, run: Run, chat: Chat, timeout: float, expert: str | None = None) -> None:
        self.expert = expert
        self.run, self.journal = run.acting_as("model"), run.journal
        self.chat, self.timeout = chat, timeout
        self.by_code = LocalPlanner(run)
        self.shorten = False
        self._turns: list[Turn] = []
        self._call, self._read = "", 0
        # The same in every turn: providers cache a prompt's start, and bind reasoning to it.
        every = planners_tools(self.journal.policy)
        self._tools = [tool for tool in every if not expert or tool.name in prompts.EXPERT_TOOLS]

    async def advance(self) -> None:
        """Until the run has ended, or waits for the user."""
        await self.by_code.settle_required(origins=("fact",))
        while not (self.journal.state.end or self.journal.state.pending):
            if self.journal.state.flags or asks_nothing(self.journal.state):
                await self.run.conclude()  # nothing that a model could say would be delivered
                return
            try:
                await self._take_turn()
            except NeedWait:  # another process has taken this turn
                await self.journal.wait(lambda state: not state.leases)
            except NoToolCalling:
                await self._answer_in_prose()

    async def work_as_expert(self, name: str) -> None:
        """Until it stops calling tools. What it then says is its opinion, and goes nowhere."""
        while not self.journal.state.end:
            call, turns = self._transcript()
            if turns:
                news = await self._run_tools(call, turns[-1].calls)
            else:
                brief = prompts.brief(self.journal.state, self.journal.policy, name)
                news = [Turn(role="user", text=brief)]
            taken = sum(turn.role == "assistant" for turn in turns)
            if (
                not news
                or taken >= MAX_EXPERT_TURNS
                or not await self._ask(turns, news, winding_up=False)
            ):
                return

    async def _delegate(self, calls: Sequence[tuple[ToolCall, str]]) -> list[str]:
        async def work(call: ToolCall, request_id: str) -> str:
            text = await self._run_tool(call, request_id)
            if not (name := json.loads(text).get("id")):
                return text
            await LlmPlanner(self.run, self.chat, self.timeout, name).work_as_expert(name)
            return prompts.compact(expert_reply(self.journal.state, name).model_dump(mode="json"))

        return await side_by_side(work(*each) for each in calls)

    async def _take_turn(self) -> None:
        call, turns = self._transcript()
        state, policy = self.journal.state, self.journal.policy
        if not turns:
            news = [Turn(role="user", text=prompts.opening(state, policy))]
        elif turns[-1].calls:
            news = await self._run_tools(call, turns[-1].calls)
        elif turns[-1].text == prompts.CUT_OFF or not turns[-1].text.strip():
            news = [Turn(role="user", text=turns[-1].text or prompts.NO_TEXT)]
        elif state.attempts or state.actions:
            return await conclude_with_prose(self.run, turns[-1].text)
        else:
            return await self._answer_in_prose()
        state = self.journal.state
        if state.end or state.pending or state.flags:
            return None
        if any(turn.text == prompts.WIND_UP for turn in turns[-2:]):
            return await self._give_up()
        spent = self._idle_turns() >= MAX_IDLE_TURNS or "commands" in state.limits_reached
        if not spent and await self._ask(turns, news, winding_up=False):
            return None
        news.append(Turn(role="user", text=prompts.WIND_UP))
        return None if await self._ask(turns, news, winding_up=True) else await self._give_up()

    def _transcript(self) -> tuple[str, list[Turn]]:
        """The id of the last model call, and every message up to its reply."""
        entries = self.journal.history.entries
        for event in (entry.event for entry in entries[self._read :]):
            if (
                isinstance(event, e.ModelCallFinished)
                and event.messages
                and event.expert == self.expert
            ):
                self._call = event.id
                self._turns += map(Turn.model_validate, event.messages)
        self._read = len(entries)
        return self._call, list(self._turns)

    def _idle_turns(self) -> int:
        idle = 0
        for event in (entry.event for entry in reversed(self.journal.history.entries)):
            if isinstance(event, _PROGRESS) or (
                isinstance(event, e.AttemptStarted) and event.charges
            ):
                break
            idle += (
                isinstance(event, e.ModelCallFinished) and bool(event.messages) and not event.expert
            )
        return idle

    async def _run_tools(self, call: str, wanted: Sequence[ToolCall]) -> list[Turn]:
        """After a pause or a crash this runs again, and the request ids make that free."""
        results: list[Turn] = []
        delegated: list[str] = []
        for number, each in enumerate(wanted):
            state = self.journal.state
            if state.end:
                break
            if number >= MAX_CALLS_IN_TURN:
                text = prompts.compact(
                    {"error": f"not run: at most {MAX_CALLS_IN_TURN} calls a turn"}
                )
            elif self.expert and each.name not in prompts.EXPERT_TOOLS:
                text = prompts.compact({"error": f"use only {', '.join(prompts.EXPERT_TOOLS)}"})
            elif each.name not in prompts.WIND_UP_TOOLS and self._is_winding_up():
                text = prompts.compact({"error": f"use only {', '.join(prompts.WIND_UP_TOOLS)}"})
            elif each.name == "delegate":
                rest = [(one, f"{call}.{n}") for n, one in enumerate(wanted)][
                    number:MAX_CALLS_IN_TURN
                ]
                together = itertools.takewhile(lambda pair: pair[0].name == "delegate", rest)
                delegated = delegated or await self._delegate(list(together))
                text = delegated.pop(0)
            elif each.name == "conclude" and state.pending:
                break  # it would cancel the question; the model sees the reply first
            elif each.name == "conclude" and self._premature(wanted[:number], results):
                text = prompts.compact({"error": "not run: read the results above, then conclude"})
            else:
                text = await self._run_tool(each, f"{call}.{number}")
            results.append(
                Turn(role="tool", text=text, answers=each.model_copy(update={"arguments": ""}))
            )
        return results

    def _is_winding_up(self) -> bool:
        return any(turn.text == prompts.WIND_UP for turn in self._transcript()[1][-2:])

    def _premature(self, earlier: Sequence[ToolCall], results: Sequence[Turn]) -> bool:
        """Whether the turn asked the user, or failed to resolve a gap, and may still recover."""
        return not self._is_winding_up() and any(
            call.name == "ask_user"
            or (call.name == "act" and json.loads(result.text).get("status") == "denied")
            or (call.name == "resolve" and json.loads(result.text).get("state") != "resolved")
            for call, result in zip(earlier, results, strict=True)
        )

    async def _run_tool(self, call: ToolCall, request_id: str) -> str:
        try:
            arguments = json.loads(call.arguments or "{}")
        except (ValueError, RecursionError) as error:
            return prompts.compact({"error": f"the arguments are not JSON: {one_line(error, 100)}"})
        try:
            if not isinstance(arguments, dict):
                raise UsageError("the arguments must be a JSON object")
            arguments.pop("expert", None)
            bound = {"request_id": request_id} | ({"expert": self.expert} if self.expert else {})
            reply = await self.run.call(call.name, arguments | bound)
        except UsageError as error:
            return prompts.compact({"error": str(error)})
        # Shortened turns may no longer hold what was read.
        read_before = "" if self.shorten else "".join(turn.text for turn in self._turns)
        return prompts.compact(prompts.shown(reply, read_before))

    async def _ask(self, turns: list[Turn], news: list[Turn], *, winding_up: bool) -> bool:
        """False if the budget allows no call."""
        latest = news
        while True:
            earlier = [_shortened(turn) for turn in turns] if self.shorten else turns
            prompt = Prompt(
                prompts.EXPERT if self.expert else prompts.INSTRUCTIONS,
                [*earlier, *latest],
                self._tools,
            )
            try:
                completion = await self._complete(
                    prompt, news, final=winding_up, turn=f"{self.expert or 0}/{len(turns)}"
                )
                break
            except ContextOverflow:
                if not self.shorten and any(map(_is_long, turns)):
                    self.shorten = True
                elif latest is news and any(map(_is_long, news)):  # the best hits come first
                    latest = [_shortened(turn, len(turn.text) // 3) for turn in news]
                else:
                    raise
        if completion and completion.truncated and turns and turns[-1].text == prompts.CUT_OFF:
            raise Fault(
                f"the model's reply was cut off twice at {self.chat.max_output_tokens:,} tokens, "
                "which include its reasoning; resume to try again, or ask again with a higher "
                "agent.max_output_tokens or less agent.model_settings.thinking"
            )
        return completion is not None

    async def _complete(
        self, prompt: Prompt, news: list[Turn], *, final: bool, turn: str | None = None
    ) -> Completion | None:
        journal = self.journal
        tokens, money = self.chat.most_cost(prompt)
        most = Reserve("planner", tokens, money, final=final, turn=turn, model=self.chat.label)
        async with metered(journal, most) as call:
            if call is None:
                return None
            seconds = min(
                self.timeout, budget.seconds_left(journal.state, journal.policy.budget, final=True)
            )
            try:
                completion = await within(seconds, self.chat.complete(prompt))
            except TimeoutError:
                raise Fault(
                    f"the model gave no reply in {seconds:.0f} s; check it, then resume"
                ) from None
            # Half a tool call or half a sentence must not be acted on.
            reply = (
                Turn(role="assistant", text=prompts.CUT_OFF)
                if completion.truncated
                else completion.turn
            )
            messages = [
                turn.model_dump(mode="json", exclude_defaults=True) for turn in (*news, reply)
            ]
            call.report = Settle(call.id, completion.used, messages=messages, expert=self.expert)
            return completion

    async def _answer_in_prose(self) -> None:
        """For a model that will not use tools: code searches, and the model only words the answer."""
        await self.by_code.settle_required(origins=("required",))
        if self.journal.state.pending:
            return
        gap = await self.by_code.open_main_gap()
        await self.by_code.search(gap)
        state, completion = self.journal.state, None
        if state.admitted_for(state.gaps[gap.id]):
            news = [Turn(role="user", text=prompts.with_evidence(state))]
            completion = await self._complete(Prompt(prompts.IN_PROSE, news), news, final=True)
        if completion and completion.truncated:
            raise Fault("the model's reply was cut off; resume to try again")
        await conclude_with_prose(self.run, completion.turn.text if completion else "")

    async def _give_up(self) -> None:
        state = self.journal.state
        if not (state.actions or any(gap.origin == "proposed" for gap in state.gaps.values())):
            await self.run.call("open_gap", self.by_code.main_gap())
        await self.run.conclude()


def _is_long(turn: Turn) -> bool:
    return turn.role == "tool" and len(turn.text) > SHORTENED


def _shortened(turn: Turn, keep: int = SHORTENED) -> Turn:
    """Signed reasoning is bound to all that came before it, so it has to go too."""
    text = turn.text[: max(keep, SHORTENED)] + "… (cut to fit)" if _is_long(turn) else turn.text
    return Turn(role=turn.role, text=text, calls=turn.calls, answers=turn.answers)
