"""`Guard`: for a loop of your own over OpenAI's or Anthropic's SDK."""

from __future__ import annotations

import importlib
import inspect
import json
import secrets
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple, Unpack

from evigate.errors import UsageError
from evigate.guard import background, connections, dialects, marks
from evigate.guard.calls import NO_OBJECT, error_for_the_model
from evigate.guard.dialects import Dialect, Json
from evigate.guard.exchange import Exchange, Send, as_judge
from evigate.guard.execution import Execution, keyed
from evigate.guard.formats import plain, read_messages
from evigate.guard.governor import Governor
from evigate.guard.messages import Call, Returned
from evigate.guard.observer import Observer
from evigate.guard.setup import Declared, Options, Setup
from evigate.guard.turns import Party
from evigate.guard_table import Mode
from evigate.sources.tool_results import as_data
from evigate.support.threads import call_user_code, run_sync


class _Api(NamedTuple):
    dialect: Dialect
    method: str
    response: str  # its class, as module:name
    call: str  # the `type` of a tool call


_CHAT = _Api(
    dialects.ChatCompletions(),
    "chat.completions.create",
    "openai.types.chat:ChatCompletion",
    "function",
)
_RESPONSES = _Api(
    dialects.Responses(), "responses.create", "openai.types.responses:Response", "function_call"
)
_ANTHROPIC = _Api(dialects.Anthropic(), "messages.create", "anthropic.types:Message", "tool_use")


class Guard:
    """Guards a loop of your own. Ask the model with `respond`, and run each tool with `call`.

    It keeps nothing of a conversation but what is in the ledger, so one serves all users.

    Args:
        sources: The tools that read: their names, or a mapping from each name to its keys.
        actions: The tools that write, likewise.
        mode: "block", the default; or "audit", which changes nothing and records what would have
            been stopped.
        **options: See `Options`.

    Raises:
        UsageError: An argument or the configuration is not valid.
    """

    def __init__(
        self,
        *,
        sources: Declared = (),
        actions: Declared = (),
        mode: Mode | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._setup = setup = Setup(sources, actions, mode, **options)
        self._way = Observer(setup) if setup.mode == "audit" else Governor(setup)

    async def respond(
        self,
        client: Any,
        /,
        *,
        subject: str | int | None = None,
        groups: Sequence[str] | None = None,
        conversation: str | None = None,
        **request: Any,
    ) -> Any:
        """Ask the model, and give the SDK's own response with only checked words and allowed calls.

        A write that needs an approval is put to the user in the response's text, and their next message
        is the reply. The attribute `evigate` has the run's id, and at the end of a turn its outcome.

        Args:
            client: OpenAI's or Anthropic's, synchronous or not.
            subject: The id of the user who is being served.
            groups: Theirs, for hits that have `restricted_to`.
            conversation: Its id. Without one it is known by its messages, so send them all.
            request: What you would give to `chat.completions.create`, `responses.create` or
                `messages.create`.

        Raises:
            UsageError: A tool is not declared, or the request cannot be checked.
            OutputWithheld: The request asks for JSON, and that did not pass.
            Fault: The ledger cannot be written.
        """
        if request.get("stream"):
            raise UsageError(
                "a reply is checked whole, so there is nothing to stream; remove stream"
            )
        api = (
            _ANTHROPIC
            if not hasattr(client, "chat")
            else _RESPONSES
            if "input" in request
            else _CHAT
        )

        def party() -> Party:
            served = self._setup.subject(lambda: request) if subject is None else subject
            own = self._setup.groups(lambda: request) if groups is None else groups
            return Party(served, conversation, groups=own)

        if isinstance(self._way, Observer):
            return await _audited(self._way, api, client, request, party)
        given = request | {api.dialect.history: plain(request.get(api.dialect.history))}
        exchange = Exchange(self._way, api.dialect, given, _sender(api, client), hands_out=False)
        response = await exchange.respond(party())
        module, _, name = api.response.partition(":")
        return getattr(importlib.import_module(module), name).model_construct(**response)

    async def call(self, call: Any, function: Callable[..., Any]) -> dict[str, Any]:
        """Run a tool if it may be run, and give the message or block that holds its result.

        Args:
            call: A tool call out of a response that `respond` gave.
            function: The tool, synchronous or not. It is given the call's arguments by name.

        Raises:
            UsageError: The call is not out of a guarded response.
            Fault: The ledger cannot be written.
        """
        dialect, own = _read_call(plain(call))

        async def execute() -> Returned:
            value = await call_user_code(function, **own.args)
            return Returned(value, value)

        told: Returned | str
        if isinstance(self._way, Observer):
            with keyed(secrets.token_hex(16)):
                told = await execute()
        elif not (run_id := marks.run_of(own.id)):
            raise UsageError(f"the call {own.id!r} is not out of a response of `respond`; use that")
        else:
            calls = await self._way.calls(run_id)
            async with self._way.attended(lambda: run_id):
                told = _misfit(own, function) or await calls.make(own, Execution(execute))
        value = told if isinstance(told, str) else told.native
        text = value if isinstance(value, str) else json.dumps(as_data(value), ensure_ascii=False)
        return dialect.result(own.id, text)

    def respond_sync(
        self,
        client: Any,
        /,
        *,
        subject: str | int | None = None,
        groups: Sequence[str] | None = None,
        conversation: str | None = None,
        **request: Any,
    ) -> Any:
        """`respond`, for code that is not async."""
        return run_sync(
            self.respond(
                client, subject=subject, groups=groups, conversation=conversation, **request
            )
        )

    def call_sync(self, call: Any, function: Callable[..., Any]) -> dict[str, Any]:
        """`call`, for code that is not async."""
        return run_sync(self.call(call, function))

    @staticmethod
    def wait_for_audits(seconds: float | None = None) -> bool:
        """Wait at most `seconds` for what this process's guards in audit mode have yet to judge.

        It tells whether all is done. A process that ends waits for a minute by itself.
        """
        return background.finish(seconds)


def _sender(api: _Api, client: Any) -> Send:
    async def send(request: Json) -> Json:
        return dict(plain(await call_user_code(attrgetter(api.method)(client), **request)))

    return send


async def _audited(
    observer: Observer, api: _Api, client: Any, request: Json, party: Callable[[], Party]
) -> Any:
    dialect, native = api.dialect, await call_user_code(attrgetter(api.method)(client), **request)
    with background.never_raising("a turn"):
        native.evigate = {"run_id": None, "outcome": None}
        given = request | {dialect.history: plain(request[dialect.history])}
        if (reply := dialect.message_in(plain(native), given)).is_a_reply:
            judge = as_judge(dialect, given, _sender(api, client))
            if inspect.iscoroutinefunction(getattr(client, "close", None)):
                judge = connections.detached(
                    judge, client, lambda own: as_judge(dialect, given, _sender(api, own))
                )
            native.evigate["run_id"] = observer.observe(
                [*dialect.messages(given), reply], party(), judge, by_ending=True
            )
    return native


def _read_call(call: Any) -> tuple[Dialect, Call]:
    kind = call.get("type") if isinstance(call, dict) else None
    items = {
        _CHAT.call: (_CHAT, {"role": "assistant", "tool_calls": [call]}),
        _RESPONSES.call: (_RESPONSES, call),
        _ANTHROPIC.call: (_ANTHROPIC, {"role": "assistant", "content": [call]}),
    }
    if kind not in items:
        raise UsageError("that is no tool call; give one as it stands in the response")
    api, item = items[kind]
    return api.dialect, read_messages([item])[0].calls[0]


def _misfit(call: Call, function: Callable[..., Any]) -> str | None:
    """Arguments that the function cannot take are no write, and lock nothing."""
    try:
        inspect.signature(function).bind(**call.args)
    except TypeError as error:
        return error_for_the_model(error)
    return NO_OBJECT if call.is_malformed else None
