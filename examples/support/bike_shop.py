"""The agent of shop.py, under `guard`."""

from pydantic_ai import Agent
from shop import POLICY, cancel_order, list_orders, model, talk

from evigate.integrations.pydantic_ai import guard

guarded = guard(
    sources=["list_orders"],
    actions={"cancel_order": {"approval": False, "target": ["order_id"]}},
)
talk(Agent(model, instructions=POLICY, tools=[list_orders, cancel_order], capabilities=[guarded]))
