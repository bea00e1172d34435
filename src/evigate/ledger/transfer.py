"""A run as one file, and runs from one ledger to another. Chains are kept as they are."""

from __future__ import annotations

import base64
import json
from pathlib import Path
from typing import Any

from evigate.errors import DamagedRecord, UsageError, describe, require_extra
from evigate.ledger.format import Blob, Row
from evigate.ledger.history import History, locks_of
from evigate.ledger.sqlite import SqliteStore
from evigate.ledger.store import Append, RunSummary, Store

FORMAT = 1
MAX_BYTES = 500_000_000
_IS_REGISTERED = "SELECT 1 FROM registry WHERE kind = ? AND name = ?"


def _checked(store: Store, run: str) -> Append:
    history = History.load(store, run)
    summary, rows = store.read(run, 0)
    assert summary
    unsettled = (name for name, write in history.state.actions.items() if write.holds_lock)
    return Append(rows[: summary.events], summary, True, locks_of(history.state, unsettled))


def export(store: Store, run: str, key: Path | None = None) -> dict[str, Any]:
    rows, summary, *_ = _checked(store, run)
    events = [row._asdict() | {"blob": row.blob and row.blob._asdict()} for row in rows]
    signature = key and base64.b64encode(_key(key, private=True).sign(_signed(summary))).decode()
    return {
        "evigate_run": FORMAT,
        "summary": summary._asdict(),
        "signature": signature,
        "events": events,
    }


def is_export(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return b"{" in file.read(8)
    except OSError:
        return False


def opened(path: Path, key: Path | None = None) -> Store:
    """A ledger in memory that holds the file's run. With `key`, the signature must be good."""
    if path.stat().st_size > MAX_BYTES:
        raise UsageError(f"{path} is over 500 MB, so it is no exported run; check the path")
    store = SqliteStore(":memory:", create=True)
    try:
        content = json.loads(path.read_bytes())
        if content["evigate_run"] > FORMAT:
            raise UsageError(
                f"{path} has the newer format {content['evigate_run']}; upgrade evigate"
            )
        summary = RunSummary(**content["summary"])
        rows = [
            Row(**row | {"blob": row["blob"] and Blob(**row["blob"])}) for row in content["events"]
        ]
        store.append([Append(rows, summary, False)])
        if key:
            _check_signature(key, content.get("signature"), summary)
    except BaseException as error:
        store.close()
        if isinstance(error, ValueError | LookupError | TypeError | RecursionError):
            raise UsageError(
                f"{path} is no exported run ({describe(error)}); export it again"
            ) from None
        raise
    return store


def copy(source: Store, target: Store) -> tuple[int, int]:
    """How many runs were copied, and how many were there already. It can be run again."""
    copied = present = erased = 0
    _copy_registry(source, target)  # first, so that a copy that is cut short has its tokens
    for run in source.every_run():
        whole = _checked(source, run)
        there, _ = target.read(run, 0, limit=0)
        done = there.events if there else 0
        if there and there.head != whole.rows[min(done, len(whole.rows)) - 1].hash:
            raise UsageError(f"run {run} has gone on in the other ledger; keep using that one")
        if done == len(whole.rows):
            present += 1
            continue
        released = [
            action for (action,) in target.execute("SELECT action FROM locks WHERE run = ?", (run,))
        ]
        held = {action for _, action in whole.locks}
        rest = whole._replace(
            rows=whole.rows[done:],
            locks=[lock for lock in whole.locks if lock[1] not in released],
            released=[action for action in released if action not in held],
        )
        if target.append([rest]) != [True]:
            raise UsageError(f"run {run} locks a target that is locked there too; review it first")
        copied += 1
        erased += bool(done) and any(row.type == "run_erased" for row in rest.rows)
    if erased:
        target.scrub()
    return copied, present


def _copy_registry(source: Store, target: Store) -> None:
    for kind, name, content in source.execute("SELECT kind, name, content FROM registry"):
        if kind == "tally":
            target.keep_tally(name, content)
        elif content == "null" or not target.execute(_IS_REGISTERED, (kind, name)):
            target.register(kind, name, json.loads(content))  # and nothing revoked returns


def _signed(summary: RunSummary) -> bytes:
    return f"evigate run {summary.id} {summary.head}".encode()


def _key(file: Path, *, private: bool) -> Any:
    require_extra("cryptography", "sign")
    from cryptography.hazmat.primitives import serialization as pem

    try:
        content = file.read_bytes()
        key = (
            pem.load_pem_private_key(content, None) if private else pem.load_pem_public_key(content)
        )
    except (OSError, ValueError, TypeError):
        key = None
    if "Ed25519" not in type(key).__name__:
        kind = "private" if private else "public"
        raise UsageError(
            f"{file} is no {kind} Ed25519 key in PEM; see `openssl genpkey -algorithm ed25519`"
        )
    return key


def _check_signature(file: Path, signature: str | None, summary: RunSummary) -> None:
    key = _key(file, private=False)
    from cryptography.exceptions import InvalidSignature

    try:
        key.verify(base64.b64decode(signature or ""), _signed(summary))
    except InvalidSignature:
        raise DamagedRecord(
            f"run {summary.id} was not signed with that key; do not rely on it"
        ) from None
