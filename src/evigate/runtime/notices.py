"""Tell somebody that a run waits for a person: by a callback, and by a signed webhook."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator

from evigate.config import Config
from evigate.kernel.record import events as e
from evigate.kernel.record.state import State
from evigate.support.redaction import for_a_log
from evigate.webhook import Waiting

OnWaiting = Callable[[Waiting], None]


class Notices:
    """Each is given once, by the process that recorded the wait."""

    def __init__(self, config: Config, callback: OnWaiting | None) -> None:
        self.config, self.callback = config, callback
        if config.webhook:
            config.webhook.key()  # a missing secret shows now, and not when somebody waits

    def report(self, state: State, event: e.Event) -> None:
        if (
            state.started.simulated
            or state.started.audited
            or not (self.callback or self.config.webhook)
        ):
            return
        for waiting in self._caused_by(state, event):
            if self.config.webhook:
                self.config.webhook.send(waiting)
            try:
                if self.callback:
                    self.callback(waiting)
            except Exception as error:  # the run is on record, and waits all the same
                logging.getLogger("evigate").error("on_waiting failed: %s", for_a_log(error))

    def _caused_by(self, state: State, event: e.Event) -> Iterator[Waiting]:
        run = {"run_id": state.run, "tenant": state.started.tenant}

        def of_a_write(kind: str, name: str) -> Waiting:
            request = state.actions[name].requested
            who = request.approver if kind == "approval" else "reviewer"
            return Waiting.model_validate(
                run | {"kind": kind, "id": name, "action": request.action, "waits_for": who}
            )

        if isinstance(event, e.ActionRequested) and event.approver:
            yield of_a_write("approval", event.id)
        elif isinstance(event, e.ReceiptRecorded) and self._is_left_unknown(state, event):
            yield of_a_write("unknown_write", event.id)
        elif isinstance(event, e.GapReferred):
            yield Waiting.model_validate(run | {"kind": "review", "id": event.gap})
        elif isinstance(event, e.Concluded | e.RunCancelled):
            for name, action in state.actions.items():
                if action.status == "unknown" and self._has_a_look_up(state, name):
                    yield of_a_write("unknown_write", name)
            if state.is_escalated:
                yield Waiting.model_validate(run | {"kind": "escalation", "id": state.run})

    def _is_left_unknown(self, state: State, receipt: e.ReceiptRecorded) -> bool:
        """A look-up has until the end of the run to settle it."""
        return receipt.status == "unknown" and not self._has_a_look_up(state, receipt.id)

    def _has_a_look_up(self, state: State, write: str) -> bool:
        action = self.config.actions.get(state.actions[write].requested.action)
        return bool(action and action.lookup)
