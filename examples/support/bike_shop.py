"""The agent of shop.py, under `guard`, with the tools and rules in evigate.toml."""

from pathlib import Path

from pydantic_ai import Agent
from shop import POLICY, cancel_order, list_orders, model, talk

from evigate.integrations.pydantic_ai import guard

guarded = guard(config=Path(__file__).with_name("evigate.toml"))
talk(Agent(model, instructions=POLICY, tools=[list_orders, cancel_order], capabilities=[guarded]))
