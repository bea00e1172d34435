"""Should I switch funds? Host code drives the run; every figure comes from the documents.

python examples/fund-switch/switch.py [--zh] [--markdown] [--model NAME]
"""

import argparse
import asyncio
import re
from pathlib import Path

from evigate import Agent, Config, Runtime

TODAY, NEXT_MONTH = "2026-12-15", "2027-01-01"  # the documents are invented, and so is the day
ENGLISH = {
    "source": "english",
    "question": "I hold 100,000 yuan in the Harbour fund. Should I switch to the Summit fund?",
    "old": ("What is the management fee of the Harbour fund?", r"Harbour fund is ([\d.]+%)"),
    "new": ("What is the management fee of the Summit fund?", r"Summit fund is ([\d.]+%)"),
    "cost": ("What is the one-off cost of switching?", r"one-off cost of ([\d,]+ yuan)"),
    "ask": "How long will you hold the fund?",
    "labels": ("Fees saved", "holding period"),
}
CHINESE = {
    "source": "chinese",
    "question": "我持有10万元海港基金，要不要转换到峰顶基金？",
    "old": ("海港基金的管理费是多少？", r"海港基金的管理费为每年([\d.]+%)"),
    "new": ("峰顶基金的管理费是多少？", r"峰顶基金的管理费为每年([\d.]+%)"),
    "cost": ("转出的一次性费用是多少？", r"一次性费用为([\d,]+元)"),
    "ask": "你打算持有多久？",
    "labels": ("节省的管理费", "持有期"),
}


async def look_up(run, source, question, pattern, as_of=None):
    """Resolve one gap. Returns its claim, and its figure as an input for `calculate`."""
    gap = await run.open_gap(question=question, kind="external_knowledge", as_of=as_of)
    attempt = await run.acquire(gap=gap.id, source=source, query=f"{question} {as_of or ''}")
    stating = [each for each in attempt.evidence if re.search(pattern, each.text or "")]
    latest = max(stating, key=lambda e: (e.effective_from, "reposts" not in e.document))
    await run.resolve(gap=gap.id, answer=latest.text, evidence=[latest.id])
    figure = {"value": re.search(pattern, latest.text)[1], "evidence": latest.id}
    return {"text": latest.text, "evidence": [latest.id]}, figure


async def compare(config, words):
    async with Runtime(config.extended(judge="quote")) as runtime:
        run = await runtime.start(words["question"], as_of=TODAY)
        found = {
            name: await look_up(run, words["source"], *words[name])
            for name in ("old", "new", "cost")
        }
        upcoming, _ = await look_up(run, words["source"], *words["new"], as_of=NEXT_MONTH)
        period = await run.open_gap(question=words["ask"], kind="user_information")
        saved = await run.calculate(
            expression="amount * (old - new) * period",
            inputs={
                "amount": {"value": "100,000 yuan", "evidence": run.question_evidence},
                "old": found["old"][1] | {"unit": "%/year"},
                "new": found["new"][1] | {"unit": "%/year"},
                "cost": found["cost"][1],
                "period": {"value": [6, 18], "unit": "month", "assumption": words["labels"][1]},
            },
            label=words["labels"][0],
            break_even="cost",
        )
        scenarios = {"kind": "calculation", "rests_on": [saved.id], "conditional_on": [period.id]}
        return await run.conclude(claims=[*(c for c, _ in found.values()), upcoming, scenarios])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--zh", action="store_true", help="in Chinese")
    parser.add_argument("--markdown", action="store_true")
    parser.add_argument("--model", help="let a language model do the research")
    options = parser.parse_args()
    config = Config.load(Path(__file__).with_name("evigate.toml"))
    words = CHINESE if options.zh else ENGLISH
    if options.model:
        with Agent(config, model=options.model, ask_user=lambda prompt: None) as agent:
            result = agent.ask_sync(words["question"], as_of=TODAY)
    else:
        result = asyncio.run(compare(config, words))
    print(result.markdown() if options.markdown else f"{result.outcome}\n{result.text}")


if __name__ == "__main__":
    main()
