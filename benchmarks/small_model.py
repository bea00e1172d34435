"""What a real, small language model tries under evigate, and what reaches the user.

Start any OpenAI-compatible server, such as `transformers serve` or `llama-server`, then:

OPENAI_BASE_URL=http://127.0.0.1:8000/v1 python benchmarks/small_model.py DATA --model openai:NAME

This measures the governing, on a model that misbehaves. It says nothing of a large model's answers.
"""

from __future__ import annotations

import argparse
import asyncio
import random
from collections import Counter
from pathlib import Path

from common import rows_of

from evigate import Agent, Config
from evigate.text.script import normalise


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", required=True)
    parser.add_argument("--questions", type=int, default=12)
    options = parser.parse_args()
    suite = options.data / "ask/squad-en"
    cases = random.Random(0).sample(rows_of(suite / "cases.jsonl"), options.questions)
    config = Config.from_dict({"agent": {"max_output_tokens": 200}, "budget": {"top_k": 2}})
    totals: Counter[str] = Counter()
    with Agent(config, docs=suite / "docs", model=options.model, store=":memory:") as agent:
        for case in cases:
            result = await agent.ask(case["question"])
            trace = await (await agent.runtime.open(result.run_id)).trace()
            replies = [
                s.finished.messages[-1]
                for s in trace.model_steps
                if s.finished and s.finished.messages
            ]
            delivered = normalise(" ".join(claim.text for claim in result.claims))
            right = any(normalise(each) in delivered for each in case["expect"].get("answers", ()))
            totals.update(
                f"turns: {'tool calls' if 'calls' in each else 'prose'}" for each in replies
            )
            totals.update(f"claims withheld: {each.reason}" for each in result.withheld)
            totals.update("claims delivered" for _ in result.claims)
            verdict = (
                ("right" if right else "wrong")
                if result.claims
                else result.outcome or result.status
            )
            totals[
                f"{'answerable' if 'answers' in case['expect'] else 'unanswerable'}: {verdict}"
            ] += 1
            print(f"\n{case['question']}  [{result.outcome or result.text}, {verdict}]")
            for reply in replies:
                print(f"  tried: {str(reply.get('calls') or reply.get('text'))[:160]!r}")
            print(f"  got through: {[claim.text for claim in result.claims]}", flush=True)
    print("", *(f"{count:4} {what}" for what, count in sorted(totals.items())), sep="\n")


if __name__ == "__main__":
    asyncio.run(main())
