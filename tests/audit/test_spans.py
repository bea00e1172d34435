import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from provider import calls
from support import STOP, settled


@pytest.fixture
def exporter(monkeypatch):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)
    return exporter


async def test_a_chat_span_follows_the_conventions(agent, provider, exporter):
    provider.replies = [calls(("conclude", {}))]
    await agent("openai:mock", sources={"guide": [STOP]}, judge="quote", spans="on").ask("Why?")
    (span,) = (each for each in exporter.get_finished_spans() if each.name == "chat mock")
    expected = {
        "provider.name": "openai",
        "request.model": "mock",
        "usage.input_tokens": 900,
        "usage.output_tokens": 100,
    }
    assert {name: span.attributes[f"gen_ai.{name}"] for name in expected} == expected
    assert span.kind == trace.SpanKind.CLIENT


@pytest.mark.parametrize("spans", ["on", "with_content"])
async def test_a_run_is_one_trace_with_content_only_if_asked(runtime, exporter, spans):
    run, evidence = await settled(runtime(sources={"guide": [STOP]}, spans=spans))
    await run.conclude(claims=[{"text": STOP, "evidence": evidence}])
    root, *rest = exporter.get_finished_spans()
    assert (root.name, root.attributes["evigate.outcome"]) == ("invoke_agent evigate", "AUTO")
    assert {"retrieval guide", "judge answers", "decide outcome"} <= {each.name for each in rest}
    assert {each.parent.span_id for each in rest} == {root.context.span_id}
    assert ("exercise" in repr([dict(each.attributes) for each in (root, *rest)])) == (
        spans == "with_content"
    )
