"""One request to a provider's API, guarded: the response holds only checked words and allowed calls.

A call that is refused goes back to the model here, unseen by the client. What waits for a person is
put to the user as the assistant's message, and their next message is the reply.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from evigate.guard import endings, marks
from evigate.guard.calls import NO_OBJECT, Calls, call_behind, error_for_the_model
from evigate.guard.dialects import Dialect, Json
from evigate.guard.governor import Governor, Model, Outcome, Response
from evigate.guard.messages import Call
from evigate.guard.replies import end_without_a_reply
from evigate.guard.resuming import Resumption
from evigate.guard.turns import Party
from evigate.judges.borrowed import AgentsModel, Written

MAX_ROUNDS = 5  # of calls that are all refused, in one request
Send = Callable[[Json], Awaitable[Json]]


def as_judge(dialect: Dialect, request: Json, send: Send) -> AgentsModel:
    async def ask(instructions: str, message: str) -> Written:
        response = await send(dialect.for_judge(request, instructions, message))
        return Written(dialect.message_in(response, {}).text, dialect.tokens(response))

    return AgentsModel(str(request.get("model")), ask)


class Exchange:
    """With `hands_out`, the client runs the tools itself. Otherwise it runs them through `Calls.make`."""

    def __init__(
        self, governor: Governor, dialect: Dialect, request: Json, send: Send, *, hands_out: bool
    ) -> None:
        self.governor, self.setup, self.hands_out = governor, governor.setup, hands_out
        self.dialect, self.request, self.send = dialect, request, send
        self.messages, self.judge = dialect.messages(request), as_judge(dialect, request, send)
        self.items = dialect.items(request)  # what the model is shown
        self.usage: dict[str, int] = {}

    async def respond(self, party: Party) -> Json:
        """Give the response for the client. Its key `evigate` says what was decided.

        Raises:
            UsageError: The request is not valid, or cannot be checked.
            OutputWithheld: It asks for JSON, and that did not pass.
        """
        self.setup.check_tools(*self.dialect.tools(self.request))
        resumption = Resumption(
            self.governor, self.messages, party, self.judge, hands_out=self.hands_out
        )
        try:
            run_id = await resumption.run_id()
            self._show_in_place_of_results(resumption.replaced)
            response = await self._resumed(run_id) or await self._asked(run_id)
        except BaseException:
            await resumption.undo()
            raise
        said = self.dialect.message_in(response, self.request)
        if resumption.is_known_by_ending and said.is_a_reply:
            await endings.keep(
                self.setup, party, [*self.messages, said], response["evigate"]["run_id"]
            )
        return (
            response | {"usage": (response.get("usage") or {}) | self.usage}
            if self.usage
            else response
        )

    def _show_in_place_of_results(self, replaced: dict[str, str]) -> None:
        for message in (message for message in self.messages if message.answers in replaced):
            self.items[message.place] = self.dialect.result(
                message.answers, replaced[message.answers]
            )

    async def _resumed(self, run_id: str) -> Json | None:
        """Give what is due before the model is asked again: a prompt, or a write that was approved."""
        calls = await self.governor.calls(run_id)
        run, state = calls.run, calls.run.journal.state
        self.setup.lend(run.id, self.judge)
        await run.conductor.screen()
        if run.journal.state.flags or state.end:
            return None
        for pending in (wait for wait in state.pending.values() if wait.kind == "approval"):
            return self._saying(Outcome(run.id), pending.prompt, [])
        for write in (write for write in state.actions.values() if write.approved and write.unsent):
            request = write.requested
            call = Call(call_behind(run, request.id), request.action, request.args)
            blank = self.dialect.blank(self.request, [call])
            if not (objection := await self._objection(calls, call)):
                return self.dialect.saying(blank, "", [call.id]) | {"evigate": {"run_id": run.id}}
            self._tell(blank, [(call, objection)])
        return None

    async def _asked(self, run_id: str) -> Json:
        for _ in range(MAX_ROUNDS):
            outcome = await self.governor.step(run_id, self.messages, self._model())
            if outcome.question:
                return self._saying(outcome, outcome.question.args["question"], [])
            if outcome.result or outcome.response is None:
                return self._saying(outcome, outcome.text, [])
            if response := await self._with_allowed_calls(outcome, outcome.response):
                return response
        await end_without_a_reply((await self.governor.calls(run_id, "host")).run)
        outcome = await self.governor.step(run_id, self.messages, self._model())
        return self._saying(outcome, outcome.text, [])

    async def _with_allowed_calls(
        self, outcome: Outcome[Json], response: Response[Json]
    ) -> Json | None:
        """None if all are refused. The model is then told why."""
        calls, proposed = await self.governor.calls(outcome.run), response.message.calls
        count = len(calls.run.journal.state.model_calls) * 16
        own = [
            call._replace(id=marks.marked(call.id, outcome.run, count + number))
            for number, call in enumerate(proposed)
        ]
        chosen = self._one_write_to_a_target(own)
        for call in (call for call in chosen if not call.is_malformed):
            if call.name in self.setup.actions and (pending := await calls.waits_for(call)):
                return self._saying(outcome, f"{outcome.text}\n\n{pending.prompt}".strip(), [])
        objections = {call.id: await self._objection(calls, call) for call in chosen}
        ids = [call.id if objections.get(call.id, True) is None else None for call in own]
        if any(ids):
            return self._saying(outcome, outcome.text, ids)
        not_yet = error_for_the_model("it was not made; call it alone")
        told = [
            (call, objections.get(mark.id) or not_yet)
            for call, mark in zip(proposed, own, strict=True)
        ]
        self._tell(response.native, told)
        return None

    def _one_write_to_a_target(self, proposed: list[Call]) -> list[Call]:
        """The second has to know how the first went. The model calls it again after that."""
        chosen: dict[object, Call] = {}
        for call in proposed:
            action = self.setup.config.actions.get(call.name) if self.hands_out else None
            target = action and repr([call.name, *map(call.args.get, action.target)])
            chosen.setdefault(target or call.id, call)
        return list(chosen.values())

    async def _objection(self, calls: Calls, call: Call) -> str | None:
        if call.is_malformed:
            return NO_OBJECT
        if call.name not in self.setup.declared | self.setup.utilities:
            return error_for_the_model("there is no such tool")
        return await (calls.hand_out(call) if self.hands_out else calls.objection(call))

    def _tell(self, response: Json, refused: list[tuple[Call, str]]) -> None:
        results = [self.dialect.result(call.id, why) for call, why in refused]
        self.items += [*self.dialect.said(response), *self.dialect.with_results(results)]

    def _model(self) -> Model[Json]:
        dialect = self.dialect

        async def ask(more: str, again: tuple[Json, str] | None) -> Response[Json]:
            retry = (
                [*dialect.said(again[0]), {"role": "user", "content": again[1]}] if again else []
            )
            request = self.request | {dialect.history: marks.unmarked([*self.items, *retry])}
            response = await self.send(
                dialect.with_instructions(request, more) if more else request
            )
            for key, count in (response.get("usage") or {}).items():
                self.usage |= (
                    {key: self.usage.get(key, 0) + count} if isinstance(count, int) else {}
                )
            return Response(
                response, dialect.message_in(response, self.request), dialect.tokens(response)
            )

        prompt = self.items, self.request.get("tools"), self.request.get(dialect.system)
        return Model(ask, prompt, self.judge, dialect.wants_json(self.request))

    def _saying(self, outcome: Outcome[Json], text: str, ids: list[str | None]) -> Json:
        asked = outcome.response if ids or outcome.result else None
        response = asked.native if asked else self.dialect.blank(self.request, [])
        return self.dialect.saying(response, text, ids) | {"evigate": outcome.note}
