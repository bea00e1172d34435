"""`mcp`, `serve`, `gateway`, `token` and `worker`: the commands that keep running, and who may use them."""

from __future__ import annotations

import socket
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from evigate.cli import options as o
from evigate.errors import UsageError, require_extra

if TYPE_CHECKING:
    from evigate.runtime.runtime import Runtime

Host = Annotated[str, typer.Option(help="Any but loopback needs tokens.")]
Rate = Annotated[int, typer.Option(min=1, help="Requests a minute, for each caller.")]
MaxRuns = Annotated[int, typer.Option(min=1, help="In flight, for each tenant.")]


def mcp(
    docs: o.DocsOption = None,
    logs: o.LogsOption = None,
    metrics: o.MetricsOption = None,
    model: o.ModelOption = None,
    judge: o.JudgeOption = None,
    max_risk: o.MaxRiskOption = None,
    port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, help="Serve HTTP on loopback, in place of stdio."),
    ] = None,
    group: o.GroupOption = None,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> None:
    """Offer `ask` and a run's commands to an MCP host."""
    require_extra("mcp", "mcp")
    from evigate.cli.session import Session
    from evigate.integrations.mcp import McpDoor
    from evigate.support.threads import run_sync

    origin = o.origin_of(
        config, docs=docs, logs=logs, metrics=metrics, model=model, judge=judge, max_risk=max_risk
    )
    with Session(origin, store, interactive=False, asking=True) as session:
        door = McpDoor(session.agent, group or ())
        if port is None:
            return run_sync(door.over_stdio())
        import uvicorn

        from evigate.server.connections import Impatient

        print(f"MCP at http://127.0.0.1:{port}/mcp", file=sys.stderr)
        return uvicorn.run(
            door.server.streamable_http_app(), port=port, log_level="warning", http=Impatient
        )


def serve(
    docs: o.DocsOption = None,
    logs: o.LogsOption = None,
    metrics: o.MetricsOption = None,
    model: o.ModelOption = None,
    judge: o.JudgeOption = None,
    max_risk: o.MaxRiskOption = None,
    host: Host = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    what_if: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A configuration to offer for replays."),
    ] = None,
    rate: Rate = 6000,
    max_runs: MaxRuns = 100,
    temporal: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Leave runs to workers.")
    ] = None,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> None:
    """Serve the API and the web page."""
    from evigate.cli.session import Session
    from evigate.ledger.ledger import location_of
    from evigate.server import app, drivers, service

    origin = o.origin_of(
        config, docs=docs, logs=logs, metrics=metrics, model=model, judge=judge, max_risk=max_risk
    )
    others = {file.stem: o.config_from(o.origin_of(file)) for file in what_if or ()}
    loaded = o.config_from(origin)
    has_a_ledger = "://" in location_of(store) or Path(location_of(store)).is_file()
    with Session(
        origin, store, interactive=False, asking=not (loaded.guard or has_a_ledger)
    ) as session:
        agent = session.agent
        loopback = _is_loopback(host, lambda: agent.runtime)
        session.run(agent.pilot.check_models())
        driver: drivers.Driver = drivers.InProcess(agent)
        if temporal:
            require_extra("temporalio", "temporal")
            from evigate.server.temporal import OnTemporal

            driver = OnTemporal(temporal, agent.config.id)
        served = app.create_app(
            service.Service(agent, driver, others, max_runs), loopback=loopback, rate=rate
        )
        _serve(served, host, port)


def gateway(
    upstream: Annotated[
        str, typer.Option(metavar="URL", help="The provider, such as https://api.openai.com/v1.")
    ],
    host: Host = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8080,
    mode: Annotated[
        Literal["block", "audit"] | None, typer.Option(help="Default: as in [guard], or block.")
    ] = None,
    judge: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the model that each request names.")
    ] = None,
    rate: Rate = 6000,
    max_runs: MaxRuns = 100,
    max_body: Annotated[int, typer.Option(min=1, help="Bytes of a request.")] = 300_000,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> None:
    """Guard any agent, as a chat-completions endpoint in front of its provider."""
    from evigate.guard.setup import Setup
    from evigate.server.gateway import Gateway
    from evigate.server.upstream import Upstream

    loaded = o.config_from(o.origin_of(config, judge=judge))
    provider = Upstream(upstream, loaded.agent.model_timeout)
    setup = Setup(mode=mode, config=loaded, store=store)
    loopback = _is_loopback(host, setup.open)
    guarding = Gateway(setup, provider, rate=rate, max_runs=max_runs)
    _serve(guarding.app(loopback=loopback, max_body=max_body), host, port, "/v1")


def _is_loopback(host: str, runtime: Callable[[], Runtime]) -> bool:
    from evigate.server import boundary, tokens

    if host in boundary.LOOPBACK:
        return True
    if not runtime().engine.ledger.call_sync(tokens.in_use):
        raise UsageError(f"{host} is open to others, so it needs tokens; run `evigate token NAME`")
    return False


def _serve(app: Any, host: str, port: int, path: str = "") -> None:
    import uvicorn

    from evigate.server.connections import Impatient

    with _listening(host, port) as listener:
        address = f"[{host}]" if ":" in host else host
        print(f"Serving at http://{address}:{port}{path}", file=sys.stderr)
        settings = uvicorn.Config(
            app, http=Impatient, log_level="warning", timeout_graceful_shutdown=3
        )
        uvicorn.Server(settings).run([listener])


def _listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise UsageError(
            f"cannot listen on {host}:{port} ({error}); choose another --port"
        ) from None


def token(
    name: Annotated[
        str | None, typer.Argument(help="Whose it is. Leave it out to list them.")
    ] = None,
    role: Annotated[Literal["user", "agent", "reviewer", "admin"], typer.Option()] = "user",
    tenant: str = "default",
    group: o.GroupOption = None,
    revoke: Annotated[bool, typer.Option("--revoke", help="End all tokens of that name.")] = False,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> None:
    """Make a token for the service. From the first one on, every request needs one."""
    from evigate.cli.terminal import show_table
    from evigate.kernel.validation import validated
    from evigate.ledger.ledger import open_store
    from evigate.server import tokens

    with closing(open_store(store, create=bool(name) and not revoke)) as ledger:
        if name is None:
            every = [each for each in ledger.all_registered("token").values() if each]
            return (
                o.print_json(every)
                if json
                else show_table(
                    ["name", "role", "tenant", "groups"],
                    (
                        [
                            holder["name"],
                            holder["role"],
                            holder["tenant"],
                            ", ".join(holder.get("groups", ())),
                        ]
                        for holder in every
                    ),
                )
            )
        if revoke:
            if not (count := tokens.revoke(ledger, name, tenant)):
                raise UsageError(f"{name} has no token in {tenant}; `evigate token` lists them")
            return o.print_json({"revoked": count}) if json else print(f"Revoked: {count}.")
        holder = {"name": name, "role": role, "tenant": tenant, "groups": group}
        made = tokens.issue(ledger, validated(tokens.Caller, holder, "the token"))
    return o.print_json({"token": made}) if json else print(made)


def worker(
    temporal: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Default: $TEMPORAL_ADDRESS or localhost:7233."),
    ] = None,
    docs: o.DocsOption = None,
    logs: o.LogsOption = None,
    metrics: o.MetricsOption = None,
    model: o.ModelOption = None,
    judge: o.JudgeOption = None,
    max_risk: o.MaxRiskOption = None,
    max_runs: Annotated[int, typer.Option(min=1, help="At a time.")] = 20,
    config: o.ConfigOption = None,
    store: o.StoreOption = None,
    json: o.JsonOption = False,
) -> None:
    """Carry out the runs that `serve --temporal` starts under the same configuration."""
    require_extra("temporalio", "temporal")
    from evigate.cli.session import Session
    from evigate.server.temporal import work
    from evigate.support.threads import run_sync

    origin = o.origin_of(
        config, docs=docs, logs=logs, metrics=metrics, model=model, judge=judge, max_risk=max_risk
    )
    with Session(origin, store, interactive=False, asking=True) as session:
        print(f"Working for configuration {session.agent.config.id}", file=sys.stderr)
        run_sync(work(session.agent, temporal, max_runs))
