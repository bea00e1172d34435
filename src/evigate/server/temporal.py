"""Runs on Temporal. Its history holds a run's id and nothing else: the ledger is the only truth."""

from __future__ import annotations

import asyncio
import logging
from contextlib import suppress
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.common import RetryPolicy
from temporalio.envconfig import ClientConfig
from temporalio.exceptions import ActivityError, ApplicationError
from temporalio.service import RPCError
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from evigate.agent.agent import Agent
from evigate.errors import Fault, UsageError, one_line
from evigate.support.redaction import for_a_log, redact
from evigate.support.threads import within

DEFAULT_ADDRESS = "localhost:7233"
HEARTBEAT = timedelta(seconds=10)
PATIENCE = timedelta(days=7)  # with a person who does not reply
MAX_FAULTS = 6
REPLY_SECONDS = 3


@workflow.defn(name="evigate.run")
class RunWorkflow:
    def __init__(self) -> None:
        self.woken = False

    @workflow.signal
    def wake(self) -> None:
        self.woken = True

    @workflow.run
    async def run(self, run_id: str) -> None:
        overdue, faults = False, 0
        while faults < MAX_FAULTS:
            self.woken = False
            try:
                status = await workflow.execute_activity(
                    "evigate.advance",
                    args=[run_id, overdue],
                    start_to_close_timeout=timedelta(days=1),
                    heartbeat_timeout=HEARTBEAT,
                    retry_policy=RetryPolicy(maximum_interval=timedelta(seconds=20)),
                )
            except ActivityError:
                return
            if status not in ("waiting", "failed") and not self.woken:
                return
            faults += status == "failed"
            with suppress(TimeoutError):
                pause = PATIENCE if status == "waiting" else timedelta(seconds=2**faults)
                await workflow.wait_condition(lambda: self.woken, timeout=pause)
            overdue = status == "waiting" and not self.woken


def _queue(config_id: str) -> str:
    """A worker with another configuration never gets the run."""
    return f"evigate-{config_id}"


async def connect(address: str | None) -> Client:
    """The namespace, TLS and API key come from Temporal's own variables and profiles."""
    try:
        settings = ClientConfig.load_client_connect_config()
        address = address or settings.get("target_host") or DEFAULT_ADDRESS
        settings["target_host"] = address
        client = await Client.connect(**settings)
        request = DescribeNamespaceRequest(namespace=client.namespace)
        await client.workflow_service.describe_namespace(request, timeout=HEARTBEAT)
    except (RuntimeError, ValueError, OSError, RPCError) as error:
        raise Fault(
            f"cannot use Temporal at {address or DEFAULT_ADDRESS} ({one_line(redact(str(error)), 100)}); "
            "check the address, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_TLS"
        ) from None
    return client


class OnTemporal:
    """A run that Temporal does not take, or loses, is `running` in the ledger, where a sweep finds it."""

    sweep_seconds: float | None = 5

    def __init__(self, address: str, config_id: str) -> None:
        self.address, self.queue = address, _queue(config_id)
        self.owed: set[str] = set()
        self._client: Client | None = None

    async def advance(self, run_id: str) -> None:
        async def hand_over() -> None:
            client = await self._connected()
            await client.start_workflow(
                RunWorkflow.run, run_id, id=run_id, task_queue=self.queue, start_signal="wake"
            )

        try:
            await within(REPLY_SECONDS, hand_over())
            self.owed.discard(run_id)
        except (RPCError, Fault, TimeoutError) as error:
            if run_id not in self.owed:
                logging.getLogger("evigate").warning(
                    "run %s waits for Temporal: %s", run_id, for_a_log(error)
                )
            self.owed.add(run_id)

    async def problem(self) -> str | None:
        async def ask() -> None:
            client = await self._connected()
            request = DescribeNamespaceRequest(namespace=client.namespace)
            await client.workflow_service.describe_namespace(request)

        try:
            await within(REPLY_SECONDS, ask())
        except (RPCError, Fault, TimeoutError):
            return "Temporal does not answer, so runs wait until it does; check it"
        return None

    async def _connected(self) -> Client:
        self._client = self._client or await connect(self.address)
        return self._client

    async def close(self) -> None:
        self._client = None


async def work(agent: Agent, address: str | None, max_runs: int) -> None:
    @activity.defn(name="evigate.advance")
    async def advance(run_id: str, overdue: bool) -> str:
        driving = asyncio.ensure_future(_advance(agent, run_id, overdue))
        try:
            while not driving.done():
                activity.heartbeat()
                await asyncio.wait([driving], timeout=HEARTBEAT.total_seconds() / 4)
            return driving.result()
        except Exception as error:  # its message could hold what a user said, so it stays here
            logging.getLogger("evigate").warning("run %s: %s", run_id, for_a_log(error))
            raise ApplicationError(
                type(error).__name__, non_retryable=isinstance(error, UsageError)
            ) from None
        finally:
            driving.cancel()

    await agent.pilot.check_models()
    await Worker(
        await connect(address),
        task_queue=_queue(agent.config.id),
        workflows=[RunWorkflow],
        activities=[advance],
        workflow_runner=UnsandboxedWorkflowRunner(),
        max_concurrent_activities=max_runs,
        max_cached_workflows=0,
    ).run()


async def _advance(agent: Agent, run_id: str, overdue: bool) -> str:
    result = await agent.resume(run_id)
    if overdue and result.status == "waiting":
        result = await (await agent.runtime.open(run_id)).cancel(reason="Nobody replied in time.")
    return result.status
