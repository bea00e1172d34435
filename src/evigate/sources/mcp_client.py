"""One named tool of an MCP server, as a source or for an action. No other tool can be reached."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from evigate.errors import one_line, require_extra
from evigate.kernel.record.base import Record
from evigate.kernel.record.evidence import Findings
from evigate.sources.base import (
    ConfigPath,
    Inference,
    Request,
    Source,
    SourceConfig,
    SourceError,
    Url,
    secret,
)
from evigate.sources.python import as_passages, passages_from
from evigate.sources.tool_results import decoded


class ToolFailed(SourceError):
    """The server said `isError`."""


class McpTool(Record):
    tool: str
    command: list[str] | None = None
    folder: ConfigPath = Field(default=Path(), validate_default=True)
    env: list[str] = []  # the names of variables to pass on
    url: Url | None = None
    token_env: str | None = None

    @model_validator(mode="after")
    def _has_one_server(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("it is not clear which server is meant; give either command or url")
        return self

    async def call(self, arguments: dict[str, Any]) -> object:
        """Each call has a connection of its own, so a server that hangs harms no later one."""
        try:
            result = await self._result(arguments)
        except ExceptionGroup as group:
            error: BaseException = group
            while isinstance(error, BaseExceptionGroup):
                error = error.exceptions[0]
            raise error from None
        texts = [block.text for block in result.content if block.type == "text"]
        if result.is_error:
            raise ToolFailed(one_line(" ".join(texts)) or "the tool reported an error")
        data = result.structured_content
        if isinstance(data, dict) and data.keys() == {"result"}:  # how servers wrap a plain value
            data = data["result"]
        found = (
            data if data is not None else texts[0] if len(texts) == 1 else list(map(decoded, texts))
        )
        embedded = [block.resource for block in result.content if block.type == "resource"]
        resources = [
            {**(x.meta or {}), "text": x.text, "document": str(x.uri)}
            for x in embedded
            if hasattr(x, "text")
        ]
        if not resources:
            return found
        # A server may repeat its resources as structured content.
        rest = (
            [decoded(text) for text in texts] if data is None or "resource" in str(data) else [data]
        )
        return [*rest, *resources]

    async def _result(self, arguments: dict[str, Any]) -> Any:
        import httpx2
        from mcp import Client, StdioServerParameters
        from mcp.client.streamable_http import streamable_http_client

        if self.command:
            program, *args = self.command
            env = {name: secret(name) for name in self.env}
            server = StdioServerParameters(command=program, args=args, env=env, cwd=self.folder)
            async with Client(server) as client:
                return await client.call_tool(self.tool, arguments)
        headers = {"Authorization": f"Bearer {secret(self.token_env)}"} if self.token_env else {}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=None) as http,
            Client(streamable_http_client(self.url or "", http_client=http)) as client,
        ):
            return await client.call_tool(self.tool, arguments)


class McpConfig(SourceConfig, McpTool):
    locations = frozenset({"command", "folder", "env", "url", "token_env"})

    type: Literal["mcp"] = "mcp"
    query_argument: str = "query"

    def open(self, inference: Inference) -> Source:
        require_extra("mcp", "mcp")
        return McpSource(self)


class McpSource(Source):
    def __init__(self, config: McpConfig) -> None:
        self.config = config

    async def search(self, request: Request) -> Findings:
        reply = await self.config.call(request.params | {self.config.query_argument: request.query})
        return Findings(passages=passages_from(as_passages(reply)))


class McpAction(McpTool):
    key_argument: str | None = None  # takes the idempotency key
    on_error: Literal["failed", "unknown"] = "failed"
