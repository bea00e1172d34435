"""The `sql` source: named, read-only queries. A caller gives parameters, and never SQL."""

from __future__ import annotations

import functools
import re
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import model_validator

from evigate.errors import one_line, require_extra
from evigate.kernel.record.evidence import Findings, Locator, Passage
from evigate.kernel.record.policy import NamedQuery, SourcePolicy
from evigate.kernel.rules.queries import query_named
from evigate.sources.base import (
    ConfigPath,
    Inference,
    Missing,
    Request,
    Source,
    SourceConfig,
    SourceError,
    secret,
)
from evigate.sources.tool_results import as_record
from evigate.support.threads import in_thread

SUBJECT = "subject"
_TOKEN = re.compile(r"""'(?:[^']|'')*'|"[^"]*"|--[^\n]*|/\*.*?\*/|::|:([A-Za-z_]\w*)""", re.DOTALL)
_READING = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
)

Rows = tuple[list[str], list[Any]]


class SqlQuery(NamedQuery):
    sql: str

    @property
    def placeholders(self) -> set[str]:
        return {name for name in _TOKEN.findall(self.sql) if name}

    @model_validator(mode="after")
    def _binds_what_it_declares(self) -> Self:
        if SUBJECT in self.params:
            raise ValueError("the runtime binds :subject, so it is no parameter; remove it")
        for name in sorted((self.placeholders - {SUBJECT}) ^ self.params.keys()):
            raise ValueError(f":{name} must stand in both sql and params; add or remove it")
        return self


class SqlConfig(SourceConfig):
    locations = frozenset({"path", "url_env"})
    usage = "Records. The query is the name of one of its queries."

    type: Literal["sql"] = "sql"
    channel: str = "profile"
    path: ConfigPath | None = None
    url_env: str | None = None
    queries: dict[str, SqlQuery]

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        if (self.path is None) == (self.url_env is None) or not self.queries:
            raise ValueError("it needs queries, and a database; give either path or url_env")
        for name, query in self.queries.items():
            if self.facts == "user" and SUBJECT not in query.placeholders:
                raise ValueError(f"queries.{name} could read any user's rows; filter by :subject")
        return self

    def policy(self) -> SourcePolicy:
        named = {
            n: NamedQuery(description=q.description, params=q.params)
            for n, q in self.queries.items()
        }
        return super().policy().model_copy(update={"named_queries": named})

    def open(self, inference: Inference) -> Source:
        if self.url_env:
            require_extra("psycopg", "postgres")
        elif self.path and not self.path.is_file():
            raise Missing(f"there is no database {self.path}; give the path of a SQLite file")
        return SqlSource(self, self.url_env and secret(self.url_env))


class SqlSource(Source):
    def __init__(self, config: SqlConfig, url: str | None) -> None:
        self.config, self.url = config, url

    async def search(self, request: Request) -> Findings:
        name = query_named(self.config.queries, request.query) or ""
        query = self.config.queries[name]
        if SUBJECT in query.placeholders and request.subject is None:
            raise SourceError("the run has no subject; start it with one", cause="bad_query")
        given = request.params | {SUBJECT: request.subject}
        values = {each: given.get(each) for each in query.placeholders}
        fetch = self._postgres if self.url else self._sqlite
        columns, rows = await in_thread(lambda: fetch(query.sql, values, request.top_k + 1))
        texts = [_row(columns, row) for row in rows[: request.top_k]]
        if len(rows) > request.top_k:
            texts[-1] += f"\n\nCut: there are more than these {request.top_k} rows."
        title = query.description or name.replace("_", " ")
        return Findings(
            passages=[
                Passage(
                    text=text,
                    document=name,
                    title=title,
                    locator=Locator(place=f"row {n}"),
                    record=as_record(dict(zip(columns, row, strict=True))),
                )
                for n, (text, row) in enumerate(zip(texts, rows, strict=False), 1)
            ]
        )

    async def probe(self, request: Request) -> str:
        fetch = self._postgres if self.url else self._sqlite
        for query in self.config.queries.values():
            nothing = dict.fromkeys(query.placeholders)
            await in_thread(functools.partial(fetch, query.sql, nothing, 1))
        return f"its queries run: {', '.join(self.config.queries)}"

    def _sqlite(self, sql: str, values: dict[str, Any], limit: int) -> Rows:
        deadline, file = time.monotonic() + self.config.timeout, Path(self.config.path or "")
        try:
            with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as database:
                database.set_authorizer(lambda action, *_: int(action not in _READING))
                database.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
                cursor = database.execute(sql, values)
                return [each[0] for each in cursor.description], cursor.fetchmany(limit)
        except sqlite3.Error as error:
            causes = {"SQLITE_INTERRUPT": "timeout", "SQLITE_NOTADB": "malformed_reply"}
            cause = causes.get(getattr(error, "sqlite_errorname", ""), "exception")
            raise SourceError(
                one_line(error), cause=cause, transient="locked" in str(error)
            ) from None

    def _postgres(self, sql: str, values: dict[str, Any], limit: int) -> Rows:
        import psycopg

        sql = _TOKEN.sub(lambda m: f"%({m[1]})s" if m[1] else m[0], sql.replace("%", "%%"))
        try:
            with closing(psycopg.connect(self.url or "", connect_timeout=10)) as database:
                database.read_only = True
                # For this transaction alone, since a pooler refuses options and shares sessions.
                limit_ms = str(round(self.config.timeout * 1000))
                database.execute("SELECT set_config('statement_timeout', %s, true)", [limit_ms])
                with database.cursor("evigate") as cursor:  # on the server: one SELECT, no more
                    cursor.execute(sql.encode(), values)
                    return [each.name for each in cursor.description or ()], cursor.fetchmany(limit)
        except psycopg.errors.QueryCanceled:
            raise TimeoutError("the query took too long") from None
        except psycopg.OperationalError as error:
            raise SourceError(one_line(error), cause="connection", transient=True) from None


def _row(columns: list[str], row: Any) -> str:
    cells = ("not recorded" if value is None else one_line(value, 2000) for value in row)
    return "; ".join(f"{c.replace('_', ' ')}: {v}" for c, v in zip(columns, cells, strict=True))
