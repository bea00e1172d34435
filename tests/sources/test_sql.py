import sqlite3
from contextlib import closing

import psycopg
import pytest
from support import observe, texts

from evigate import Config, UsageError

ROWS = "CREATE TABLE orders (owner text, item text); INSERT INTO orders VALUES ('ann', 'lamp'), ('bob', 'sofa')"
BY_ITEM = {
    "sql": "SELECT item, ':x 5%' AS note FROM orders WHERE owner = :subject AND item LIKE :item",
    "params": {"item": {}},
}


@pytest.fixture(params=["sqlite", "postgres", "pgbouncer"])
def database(request, monkeypatch):
    if request.param == "sqlite":
        with closing(sqlite3.connect("a.db")) as connection:
            connection.executescript(ROWS)
        return {"type": "sql", "path": "a.db"}
    url = request.getfixturevalue(
        "pooled_database" if request.param == "pgbouncer" else "database_url"
    )
    with psycopg.connect(url) as connection:
        connection.execute(ROWS)
    monkeypatch.setenv("SHOP", url)
    return {"type": "sql", "url_env": "SHOP"}


async def test_a_caller_reads_only_the_rows_of_the_subject(runtime, database):
    def search(who="ann", **params):
        source = database | {"queries": {"orders": BY_ITEM}}
        return observe(runtime, source, "orders", "user_information", who, **params)

    assert texts(await search(item="%")) == "item: lamp; note: :x 5%"
    assert (await search(item="' OR 1=1 --")).outcome == "no_result"
    assert (await search(item="%", owner="bob")).outcome == "permission_denied"
    assert (await search(None, item="%")).outcome == "tool_failure"


async def test_a_query_cannot_write(runtime, database):
    queries = {
        "wipe": {"sql": "DELETE FROM orders RETURNING item"},
        "all": {"sql": "SELECT item FROM orders"},
    }
    source = database | {"channel": "observation", "queries": queries}
    assert (await observe(runtime, source, "wipe")).outcome == "tool_failure"
    assert (await observe(runtime, source, "DROP TABLE orders")).cause == "unknown_query"
    assert len((await observe(runtime, source, "all")).evidence) == 2


@pytest.mark.parametrize(
    "query",
    [{"sql": "SELECT * FROM orders"}, {"sql": "SELECT :subject", "params": {"subject": {}}}],
)
def test_a_profile_query_must_leave_the_subject_to_the_runtime(query):
    with pytest.raises(UsageError, match=":subject"):
        Config.from_dict(
            {"sources": {"s": {"type": "sql", "path": "a.db", "queries": {"q": query}}}}
        )
