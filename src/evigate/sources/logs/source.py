"""Search logs, and report what matched as counts with samples."""

from __future__ import annotations

import functools
import math
import re
import zlib
from collections import Counter
from typing import TYPE_CHECKING, Literal

from evigate.errors import describe, one_line
from evigate.kernel.record.evidence import Findings, Locator, Passage, Unread
from evigate.kernel.record.policy import Parameter
from evigate.sources import observed
from evigate.sources.base import ConfigPath, Inference, Request, Source, SourceError
from evigate.sources.logs.first_line import LEVELS
from evigate.sources.logs.stream import Stream
from evigate.sources.logs.templates import Group
from evigate.sources.observed import ObservedConfig, words
from evigate.sources.stamps import Clock
from evigate.sources.window import PARAMETERS, Window, shown, shown_range, window_of
from evigate.support.redaction import redact
from evigate.support.threads import in_thread

if TYPE_CHECKING:
    from evigate.sources.logs.scan import Scan

SAMPLE_LINES = 12
_UNREADABLE = (OSError, ValueError, EOFError, zlib.error)


class LogsConfig(ObservedConfig):
    locations = frozenset({"path"})
    usage = 'Logs. The query is words or "phrases" that a record must all hold, or * for any.'
    own_params = PARAMETERS | {
        "level": Parameter(description="This level and above.", choices=list(LEVELS))
    }

    type: Literal["logs"] = "logs"
    path: ConfigPath

    def open(self, inference: Inference) -> Source:
        observed.require(self.path, "logs")
        return LogsSource(self)


class LogsSource(Source):
    def __init__(self, config: LogsConfig) -> None:
        self.config = config

    async def search(self, request: Request) -> Findings:
        return await in_thread(lambda: self._search(request))

    def _open(self, request: Request, unread: list[Unread]) -> dict[str, tuple[Stream, Clock]]:
        opened = {}
        for name, path in observed.files_in(self.config.path).items():
            try:
                stream, clock = opened[name] = Stream(path), self.config.clock(path, request)
                clock.learn_order(stream.sample)
            except _UNREADABLE as error:
                unread.append(Unread(document=name, reason=describe(error)))
        return opened

    def _search(self, request: Request) -> Findings:
        from evigate.sources.logs.scan import Scan, covered  # numpy is slow to import

        unread: list[Unread] = []
        files = self._open(request, unread)

        @functools.cache
        def extent() -> Window:
            spans = [covered(*each) for each in files.values()]
            return Window(min(each.start for each in spans), max(each.end for each in spans))

        if not any(stream.sample.strip() for stream, _ in files.values()):
            if unread:
                raise SourceError(
                    f"{unread[0].document}: {unread[0].reason}", cause="malformed_reply"
                )
            return Findings(cause="empty_corpus")
        wanted = [a or b for a, b in re.findall(r'"([^"]+)"|(\S+)', request.query) if b != "*"]
        window = window_of(request, lambda: extent().end if math.isfinite(extent().end) else None)
        scan = Scan(wanted, request.params.get("level"), window, self.config.timeout)
        for name, (stream, clock) in files.items():
            try:
                scan.read(name, stream, clock)
            except TimeoutError:
                raise
            except (
                _UNREADABLE
            ) as error:  # a part of it is counted by now, so no count would be exact
                raise SourceError(f"{name}: {describe(error)}", cause="malformed_reply") from error
        if not scan.groups:
            return _nothing(window, extent(), request, unread)
        groups = sorted(scan.groups, key=_weight, reverse=True)[: request.top_k - 1]
        name = self.config.path.name
        overview = _overview(name, scan, groups, " ".join(wanted), request)
        assumed = observed.assumptions((clock for _, clock in files.values()), request.language)
        document = "" if self.config.path.is_dir() else name
        first = overview.model_copy(
            update={"text": f"{overview.text} {assumed}".strip(), "document": document}
        )
        return Findings(passages=[first, *(_group(g, request) for g in groups)], unread=unread[:20])


def _nothing(window: Window, extent: Window, request: Request, unread: list[Unread]) -> Findings:
    outside = window.bounded and (window.end < extent.start or window.start > extent.end)
    detail = words("covers", request.language, range=shown_range(*extent, request.zone))
    return Findings(cause="no_data" if outside else None, detail=detail, unread=unread[:20])


def _weight(group: Group) -> tuple[int, int]:
    """Gravest first. Below a warning, only how often counts."""
    rank = LEVELS.index(group.level) if group.level else 0
    return max(rank, LEVELS.index("notice")), group.count


def _overview(name: str, scan: Scan, listed: list[Group], query: str, request: Request) -> Passage:
    say, zone = functools.partial(words, language=request.language), request.zone
    groups, level = scan.groups, request.params.get("level")
    total, levels = sum(group.count for group in groups), Counter[str]()
    for group in groups:
        levels[group.level or "–"] += group.count
    start, end = min(group.first for group in groups), max(group.last for group in groups)
    start, end = (
        a if math.isfinite(a) else b for a, b in zip(scan.window, (start, end), strict=True)
    )
    chosen = say("logs.level", level=level) if level else ""
    chosen += say("logs.words", words=query) if query else ""
    found = say(
        "logs.found" if math.isfinite(start) else "logs.untimed", name=name, zone=zone,
        range=shown_range(start, end, zone), count=total, filter=chosen, patterns=len(groups),
    )  # fmt: skip
    by_level = ", ".join(f"{each} {count:,}" for each, count in levels.most_common())
    rest = total - sum(group.count for group in listed)
    parts = [
        found,
        say("logs.levels", levels=by_level) if set(levels) != {"–"} else "",
        say("logs.cut", shown=len(listed), rest=rest) if rest else "",
        say("logs.left_out", count=scan.untimed) if scan.untimed else "",
    ]
    locator = Locator(time_range=(shown(start, zone), shown(end, zone)))
    return Passage(text=" ".join(filter(None, parts)), document=name, locator=locator)


def _group(group: Group, request: Request) -> Passage:
    say, zone = functools.partial(words, language=request.language), request.zone
    level, sample = f"{group.level.upper()} " if group.level else "", group.samples[0]
    lines = [say("logs.group", count=group.count, level=level, template=group.template[:300])]
    if math.isfinite(group.first):
        lines.append("  " + say("logs.when", range=shown_range(group.first, group.last, zone)))
    for each in group.samples[: 1 if "\n" in sample.text.strip() else None]:
        head, *trace = each.text.rstrip().splitlines()
        if len(trace) > SAMPLE_LINES:  # an exception's cause stands at one end or the other
            trace[SAMPLE_LINES // 2 : -SAMPLE_LINES // 2] = ["…"]
        number = each.line if each.document == sample.document else f"{each.document}:{each.line}"
        lines.append("  " + say("logs.line", number=number, text=one_line(head, 400)))
        lines += [f"    {line[:200].rstrip()}" for line in trace]
    last = sample.line + sample.text.rstrip().count("\n")
    locator = Locator(
        lines=(sample.line, last), time_range=(shown(group.first, zone), shown(group.last, zone))
    )
    text = redact("\n".join(lines))
    return Passage(
        text=text, document=sample.document, title=redact(group.template[:300]), locator=locator
    )
