"""Who may use the service. A token is shown once, and only its hash is kept."""

from __future__ import annotations

import hashlib
import re
import secrets
from typing import Literal

from evigate.errors import UsageError, one_line
from evigate.kernel.record.base import Record
from evigate.ledger.store import DEFAULT_TENANT, Store
from evigate.runtime.opening import Groups

PREFIX = "evg_"
Role = Literal["user", "agent", "reviewer", "admin"]


class Caller(Record):
    name: str
    role: Role
    tenant: (
        str | None
    )  # None only where there are no tokens: then there is one caller, who sees all
    groups: Groups = ()  # which restricted documents they are served from

    @property
    def operator(self) -> bool:
        return self.role in ("reviewer", "admin")

    @property
    def owner(self) -> str:
        return f"{self.role}:{self.name}"


LOCAL = Caller(name="local", role="admin", tenant=None)


def subject_for(caller: Caller, named: str | None) -> str | None:
    """Tenants share their sources, so Ann of one must not be taken for Ann of another."""
    name = caller.name if caller.role == "user" else named
    if name and caller.tenant and "/" in name:
        raise UsageError("a subject holds no slash; give its id within your tenant")
    return (
        name if not name or caller.tenant in (None, DEFAULT_TENANT) else f"{caller.tenant}/{name}"
    )


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def issue(store: Store, caller: Caller) -> str:
    for name in (caller.name, caller.tenant or ""):
        if not re.fullmatch(r"[\w.@-]{1,64}", name):
            raise UsageError(
                f"{one_line(name, 40)!r} is no name; use up to 64 letters, digits and .@_-"
            )
    token = f"{PREFIX}{secrets.token_urlsafe(32)}"
    store.register("token", _hash(token), caller.model_dump())
    return token


def revoke(store: Store, name: str, tenant: str) -> int:
    """Its row stays, so that revoking the last token does not open the service to all."""
    found = [
        k
        for k, v in store.all_registered("token").items()
        if v and (v["name"], v["tenant"]) == (name, tenant)
    ]
    for key in found:
        store.register("token", key, None)
    return len(found)


def in_use(store: Store) -> bool:
    return bool(store.execute("SELECT 1 FROM registry WHERE kind = 'token' LIMIT 1"))


def caller_with(store: Store, token: str | None) -> Caller | None:
    if not in_use(store):
        return LOCAL
    found = store.registered("token", _hash(token)) if token else None
    return Caller(**found) if found else None
