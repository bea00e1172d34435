"""The agent of shop.py, under `guard`, with the rules in rules.toml."""

import tomllib
from pathlib import Path

from pydantic_ai import Agent
from shop import POLICY, cancel_order, list_orders, model, talk

from evigate.integrations.pydantic_ai import guard

rules = tomllib.loads(Path(__file__).with_name("rules.toml").read_text(encoding="utf-8"))
guarded = guard(sources=["list_orders"], actions=rules)
talk(Agent(model, instructions=POLICY, tools=[list_orders, cancel_order], capabilities=[guarded]))
