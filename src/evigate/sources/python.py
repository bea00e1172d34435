"""The `python` source: a function of the user's own."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any, Literal

from pydantic import ValidationError

from evigate.errors import UsageError
from evigate.kernel.record.evidence import Findings, Passage
from evigate.sources.base import Inference, Request, Source, SourceConfig, SourceError
from evigate.sources.functions import FunctionRef
from evigate.sources.metadata import field_of, overridden, standard_metadata
from evigate.sources.status import out_of_force
from evigate.sources.tool_results import as_record, decoded
from evigate.support.threads import call_user_code

MAX_WRAPPING = 4
MOST_ASKED_FOR = 1000
_PROSE = ("text", "content", "page_content", "body", "snippet", "excerpt")
_OF_A_HIT = (
    "document",
    "source",
    "path",
    "uri",
    "locator",
    "score",
    "metadata",
    "meta",
    "_meta",
    "_source",
    "payload",
)
_HITS = {"results", "hits", "items", "documents", "matches", "data"}


class PythonConfig(SourceConfig):
    locations = frozenset({"function", "fetch"})

    type: Literal["python"] = "python"
    function: FunctionRef
    fetch: FunctionRef | None = None  # fetch(document, version), for excerpts = "references"

    def open(self, inference: Inference) -> Source:
        fetcher = self.fetch.load() if self.fetch else None
        return source_of(self.function.load(), fetcher, self.params)

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"function": self.function.identity()}


def source_of(
    function: Callable[..., Any], fetcher: Callable[..., Any] | None, params: Collection[str]
) -> Source:
    signature = inspect.signature(function)
    bound = dict.fromkeys(name for name in ("subject", "groups") if name in signature.parameters)
    try:
        signature.bind("query", 1, **dict.fromkeys(params), **bound)
    except TypeError:
        arguments = ", ".join(["query", "top_k", *params])
        name = getattr(function, "__name__", "the function")
        raise UsageError(f"{name} takes {signature}; make it take ({arguments})") from None
    return PythonSource(function, fetcher, takes=list(bound))


class PythonSource(Source):
    def __init__(
        self,
        function: Callable[..., Any],
        fetcher: Callable[..., Any] | None,
        *,
        takes: Collection[str],
    ) -> None:
        self.function, self.fetcher, self.takes = function, fetcher, takes

    async def fetch(self, passage: Passage) -> list[Passage]:
        if self.fetcher is None:
            return []
        return passages_from(await call_user_code(self.fetcher, passage.document, passage.version))

    async def search(self, request: Request) -> Findings:
        """A function that is not told the groups is asked for more, if restricted hits fill its list."""
        asker = {"subject": request.subject, "groups": list(request.groups)}
        arguments = request.params | {name: asker[name] for name in self.takes}
        wanted = request.top_k
        while True:
            reply = await call_user_code(self.function, request.query, wanted, **arguments)
            passages = passages_from(reply)
            is_crowded = (
                len(passages) >= wanted and sum(map(request.may_read, passages)) < request.top_k
            )
            if not is_crowded or "groups" in self.takes or wanted >= MOST_ASKED_FOR:
                return Findings(passages=passages)
            wanted = min(5 * wanted, MOST_ASKED_FOR)


def passages_from(reply: object) -> list[Passage]:
    """None is not "nothing found": a function that forgot to return has failed."""
    items = [reply] if isinstance(reply, str | Passage | Mapping) else reply
    if not isinstance(items, list | tuple):
        raise _malformed(f"it returned {type(reply).__name__}, not a list")
    passages = [_passage(item) for item in items]
    return [passage for passage in passages if passage.text.strip()]


def _passage(item: object) -> Passage:
    if isinstance(item, Passage):
        return item
    if isinstance(item, str):
        return Passage(text=item)
    if not isinstance(item, Mapping):
        raise _malformed(f"an item is {type(item).__name__}, not a Passage, dict or string")
    try:
        own = {name: item[name] for name in ("text", "document", "locator") if name in item}
        if any(key not in own and not field_of(key) for key in item):
            own["record"] = as_record(item)
            own.setdefault("text", own["record"])
        return Passage.model_validate(standard_metadata(item) | own)
    except ValidationError as error:
        problem = error.errors()[0]
        raise _malformed(f"{problem['loc'][0]}: {problem['msg'].lower()}") from None


def _malformed(problem: str) -> SourceError:
    return SourceError(problem, cause="malformed_reply")


def as_passages(reply: object) -> list[object] | None:
    """Whatever a tool returns. Some frameworks have turned it into JSON text by now."""
    reply = (
        reply if isinstance(reply, Passage) or hasattr(reply, "page_content") else decoded(reply)
    )
    items = reply if isinstance(reply, list | tuple) else [] if reply == {} else [reply]
    return None if reply is None else [_plain(hit) for item in items for hit in unwrapped(item)]


def unwrapped(item: object, depth: int = 0) -> list[object]:
    """The hits inside an object, whatever its key for them. Each has to meet the gates alone."""
    if not isinstance(item, Mapping) or depth > MAX_WRAPPING:
        return [item]
    lists = [x for x in item.values() if isinstance(x, list) and x and all(map(is_a_document, x))]
    lists += [
        found
        for x in item.values()
        if isinstance(x, Mapping) and (found := unwrapped(x, depth + 1)) != [x]
    ]
    if not lists and item.keys() & _HITS and all(item[key] == [] for key in item.keys() & _HITS):
        return []
    # What puts the wrapper out of force holds for all in it. Its own "ok" is no hit's status.
    shared = {k: v for k, v in standard_metadata(item).items() if k != "status" or out_of_force(v)}
    return [_under(shared, _flat(hit)) for hits in lists for hit in hits] if lists else [item]


def _under(shared: dict[str, str], hit: dict[str, Any]) -> dict[str, Any]:
    """A hit's own restriction adds to its wrapper's."""
    both = overridden(shared, standard_metadata(hit)).get("restricted_to")
    return shared | hit | ({"restricted_to": both} if both else {})


def beside_the_prose(item: Any, depth: int = 0) -> Any:
    """Give what a result holds other than its documents' text and metadata, such as a ticket's own fields.

    Nothing is kept of a document that is out of force, or in force only at certain times,
    and nothing that is restricted.
    """
    if isinstance(item, list) and depth <= 2 * MAX_WRAPPING:
        return [
            rest for inner in item if (rest := beside_the_prose(inner, depth + 1)) not in ({}, [])
        ]
    if not isinstance(item, Mapping) or depth > 2 * MAX_WRAPPING:
        return item
    metadata = standard_metadata(_flat(item))
    if "restricted_to" in metadata:
        return {}
    if is_a_document(item):
        if out_of_force(metadata.get("status", "")) or any(
            key.startswith("effective") for key in metadata
        ):
            return {}
        item = {
            key: value
            for key, value in item.items()
            if key not in (*_PROSE, *_OF_A_HIT) and not field_of(key)
        }
    rests = {key: beside_the_prose(value, depth + 1) for key, value in item.items()}
    return {key: rest for key, rest in rests.items() if rest not in ({}, [])}


def is_a_document(item: object) -> bool:
    return isinstance(item, Mapping) and "text" in _flat(item)


def _flat(hit: Any) -> dict[str, Any]:
    """With its text under `text`, and its metadata beside it."""
    inner = (hit.get(key) for key in ("metadata", "meta", "_meta", "_source", "payload"))
    flat = {
        key: value
        for part in (*inner, hit)
        if isinstance(part, Mapping)
        for key, value in part.items()
    }
    text = next((flat[key] for key in _PROSE if isinstance(flat.get(key), str)), None)
    name = next(
        (
            flat[key]
            for key in ("document", "source", "path", "uri")
            if isinstance(flat.get(key), str)
        ),
        None,
    )
    return (
        flat
        | ({} if text is None else {"text": text})
        | ({} if name is None else {"document": name})
    )


def _plain(item: Any) -> object:
    if hasattr(item, "page_content"):  # a LangChain Document
        named = {"document": str(item.metadata.get("source") or item.id or "")}
        return named | item.metadata | {"text": item.page_content}
    if hasattr(item, "model_dump") and not isinstance(item, Passage):
        item = item.model_dump(mode="json")
    if is_a_document(item):
        return _flat(item)
    if isinstance(item, Mapping) and "text" not in item:
        return {**item, "text": "; ".join(f"{name}: {value}" for name, value in item.items())}
    return item if isinstance(item, str | Mapping | Passage) else str(item)
