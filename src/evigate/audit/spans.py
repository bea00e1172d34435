"""A run that has ended, as OpenTelemetry spans. They come from its record, whoever wrote that."""

from __future__ import annotations

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from opentelemetry import trace

from evigate.audit.tally import label_of
from evigate.kernel.record import events as e
from evigate.kernel.record.state import State
from evigate.ledger.history import History

# Where the GenAI conventions name a provider otherwise than Pydantic AI does.
_PROVIDERS = {
    "openai-chat": "openai", "openai-responses": "openai", "azure": "azure.ai.openai",
    "google": "gcp.gemini", "google-cloud": "gcp.vertex_ai", "bedrock": "aws.bedrock",
    "mistral": "mistral_ai", "xai": "x_ai",
}  # fmt: skip


class Span(NamedTuple):
    name: str
    attributes: dict[str, Any]
    error: str | None = None
    content: dict[str, Any] = {}
    kind: trace.SpanKind = trace.SpanKind.INTERNAL


def emit(history: History, *, content: bool) -> None:
    state, tracer, entries = history.state, trace.get_tracer("evigate"), history.entries

    def send(span: Span, start: datetime, end: datetime, parent: Any = None) -> Any:
        given = span.attributes | {"error.type": span.error} | (span.content if content else {})
        attributes = {name: value for name, value in given.items() if value is not None}
        sent = tracer.start_span(
            span.name, parent, span.kind, attributes=attributes, start_time=_nanoseconds(start)
        )
        if span.error:
            sent.set_status(trace.StatusCode.ERROR)
        sent.end(_nanoseconds(end))
        return trace.set_span_in_context(sent)

    root, began = send(_run(state), entries[0].at, entries[-1].at), {}
    for entry in entries:
        name = getattr(entry.event, "id", None)
        if isinstance(entry.event, e.AttemptStarted | e.ModelCallStarted | e.ActionDispatched):
            began[name] = entry.at
        for span in _spans(state, entry.event):
            send(span, began.get(name, entry.at), entry.at, root)


def _nanoseconds(at: datetime) -> int:
    return round(at.timestamp() * 1e6) * 1000


def _run(state: State) -> Span:
    attributes = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": "evigate",
        "gen_ai.conversation.id": state.started.conversation,
        "evigate.run_id": state.run,
        "evigate.config_id": state.started.config_id,
        "evigate.outcome": label_of(state),
    }
    said = {
        "evigate.question": state.started.question,
        "evigate.text": getattr(state.end, "text", None),
    }
    return Span("invoke_agent evigate", attributes, None, said)


def _spans(state: State, event: e.Event) -> Iterator[Span]:
    if isinstance(event, e.AttemptFinished):
        started = state.attempts[event.id].started
        source = started.source if started.channel else "unknown"  # a made-up name is content
        attributes = {"gen_ai.operation.name": "retrieval", "gen_ai.data_source.id": source}
        error = event.cause if event.outcome == "tool_failure" else None
        query = {"gen_ai.retrieval.query.text": started.query}
        yield Span(
            f"retrieval {source}",
            attributes | {"evigate.outcome": event.outcome},
            error,
            query,
            trace.SpanKind.CLIENT,
        )
    elif isinstance(event, e.ReceiptRecorded):
        request = state.actions[event.id].requested
        attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": request.action}
        error = None if event.status == "verified_applied" else event.status
        args = {"gen_ai.tool.call.arguments": json.dumps(request.args)}
        yield Span(
            f"execute_tool {request.action}",
            attributes | {"gen_ai.tool.call.id": event.id},
            error,
            args,
        )
    elif isinstance(event, e.ModelCallFinished):
        yield from _model_spans(state, event)
    elif isinstance(event, e.ChoiceMade):
        yield Span(
            f"decide {event.decision}",
            {"evigate.status": event.status, "evigate.value": event.value},
        )
    elif isinstance(event, e.Concluded):
        reasons = [reason.code for reason in event.reasons]
        yield Span("decide outcome", {"evigate.outcome": event.outcome, "evigate.reasons": reasons})


def _model_spans(state: State, event: e.ModelCallFinished) -> Iterator[Span]:
    error, started = "_OTHER" if event.error else None, state.model_calls[event.id]
    if started.model or started.purpose == "planner":
        prefix, _, model = (started.model or "").partition(":")
        used = {name: int(amount) for name, amount in (event.used or {}).items()}
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": _PROVIDERS.get(prefix, prefix or "unknown"),
            "gen_ai.request.model": model or prefix or None,
            "gen_ai.usage.input_tokens": used.get("input_tokens"),
            "gen_ai.usage.output_tokens": used.get("output_tokens"),
            "evigate.purpose": started.purpose,
            "evigate.tokens": used.get("tokens", 0),
        }
        yield Span(f"chat {model or prefix}".strip(), attributes, error, {}, trace.SpanKind.CLIENT)
    for each in event.judged:
        found = {
            "gen_ai.evaluation.name": each.op,
            "gen_ai.evaluation.score.label": each.judgement.label,
        }
        yield Span(f"judge {each.op}", found, error, {"evigate.about": each.about})
