"""The `[webhook]` table: where to post that a run waits for a person, signed as Standard Webhooks asks."""

from __future__ import annotations

import base64
import binascii
import hashlib
import hmac
import logging
import threading
import time
from typing import Annotated, Literal

from pydantic import Field

from evigate.errors import UsageError
from evigate.kernel.record.base import Record
from evigate.sources.base import Seconds, Url, secret

_WORTH_ANOTHER_TRY = (408, 425, 429)


class Waiting(Record):
    """Something that waits for a person. It holds ids, and nothing that a user wrote.

    Attributes:
        kind: An `approval` of a write, an `unknown_write` to settle, a gap referred for `review`, or
            an `escalation` to answer.
        run_id: The run that waits.
        id: The write or the gap. For an escalation, the run.
        action: The name of the write's action.
        waits_for: Who can settle it. Where that is the user, a reviewer can too.
        tenant: In the service, whose run it is.
    """

    kind: Literal["approval", "unknown_write", "review", "escalation"]
    run_id: str
    id: str
    action: str | None = None
    waits_for: Literal["user", "reviewer"] = "reviewer"
    tenant: str | None = None


class Webhook(Record):
    url: Url
    secret_env: str
    retries: Annotated[int, Field(ge=0, le=10)] = 4
    first_pause: Seconds = 1  # it doubles with each try
    timeout: Seconds = 10

    def key(self) -> bytes:
        """Read the signing key. After `whsec_` it is in base64.

        Raises:
            UsageError: Its variable is not set, or is not valid.
        """
        given = secret(self.secret_env)
        if not given.startswith("whsec_"):
            return given.encode()
        try:
            return base64.b64decode(given.removeprefix("whsec_"), validate=True)
        except binascii.Error:
            raise UsageError(f"{self.secret_env} is not base64 after whsec_; correct it") from None

    def send(self, waiting: Waiting) -> None:
        """Post it in the background. The process does not exit until the tries are over."""
        sender = threading.Thread(target=self._deliver, args=(waiting, self.key()), daemon=False)
        sender.start()

    def _deliver(self, waiting: Waiting, key: bytes) -> None:
        import httpx2

        name, body = f"{waiting.run_id}_{waiting.kind}_{waiting.id}", waiting.model_dump_json()
        for tried in range(self.retries + 1):
            time.sleep(self.first_pause * 2 ** (tried - 1) if tried else 0)
            try:
                headers = _headers(name, body, key)
                reply = httpx2.post(self.url, content=body, headers=headers, timeout=self.timeout)
            except httpx2.HTTPError as error:
                problem = type(error).__name__  # its text may hold the URL, and that a token
                continue
            if reply.is_success:
                return
            problem = f"status {reply.status_code}"
            if not (reply.is_server_error or reply.status_code in _WORTH_ANOTHER_TRY):
                break
        logging.getLogger("evigate").error(
            "the webhook did not take %s (%s); `evigate runs --review` lists what waits",
            name,
            problem,
        )


def _headers(name: str, body: str, key: bytes) -> dict[str, str]:
    moment = str(int(time.time()))
    signature = hmac.digest(key, f"{name}.{moment}.{body}".encode(), hashlib.sha256)
    return {
        "content-type": "application/json",
        "webhook-id": name,
        "webhook-timestamp": moment,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
