"""Which series a query asks for, and from where they come."""

from __future__ import annotations

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self

from pydantic import model_validator

from evigate.errors import describe, one_line
from evigate.kernel.record.evidence import Findings, Unread
from evigate.kernel.record.policy import SourcePolicy
from evigate.sources import observed
from evigate.sources.base import ConfigPath, Inference, Request, Source, SourceError, Url, secret
from evigate.sources.observed import ObservedConfig, words
from evigate.sources.window import PARAMETERS, Window, window_of
from evigate.support.threads import in_thread, side_by_side
from evigate.text.terms import query_terms, terms

HOUR = 3600
_EVERY_SERVER_HAS = {"alerts": 'ALERTS{alertstate="firing"}', "up": "up"}


class MetricsConfig(ObservedConfig):
    locations = frozenset({"path", "url", "token_env"})
    usage = "Metrics. The query is words from the names of series, or * for all."
    own_params = PARAMETERS

    type: Literal["metrics"] = "metrics"
    path: ConfigPath | None = None
    url: Url | None = None
    token_env: str | None = None
    queries: dict[str, str] = {}  # PromQL by name. With these, no other can be run

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if (self.path is None) == (self.url is None):
            raise ValueError("metrics come from files or from Prometheus; give either path or url")
        return self

    def policy(self) -> SourcePolicy:
        policy = super().policy()
        if self.path:
            return policy
        usage = f"{self.usage} Series: {', '.join(self.queries)}."
        usage = (
            usage if self.queries else "Prometheus. The query is PromQL, or * for alerts and up."
        )
        live = self.volatile or "volatile" not in self.model_fields_set
        told = f"{self.description} {usage}".strip()
        return policy.model_copy(update={"volatile": live, "description": told})

    def open(self, inference: Inference) -> Source:
        if self.path:
            observed.require(self.path, "metrics")
            return FileMetrics(self, self.path)
        return PrometheusMetrics(self, self.url or "", self.token_env and secret(self.token_env))


def _chosen(names: Iterable[str], query: str) -> tuple[set[str], set[str]]:
    """The series to report, and among them those that the query's words fit best."""
    asked = set(query_terms(query))
    fit = {name: len(asked.intersection(terms(name))) for name in names}
    named = {name for name, count in fit.items() if count == max(1, *fit.values())}
    return set(fit) if "*" in query.split() else {name for name in fit if fit[name]}, named


def _no_such(names: Iterable[str]) -> Findings:
    return Findings(detail=one_line(f"the series are: {', '.join(sorted(names))}", 600))


class FileMetrics(Source):
    def __init__(self, config: MetricsConfig, root: Path) -> None:
        self.config, self.root = config, root

    async def search(self, request: Request) -> Findings:
        return await in_thread(lambda: self._search(request))

    def _search(self, request: Request) -> Findings:
        from evigate.sources.metrics import files, summary

        every, clocks, unread = [], [], []
        for name, path in observed.files_in(self.root).items():
            if path == self.root or path.suffix.lower() in files.SUFFIXES:
                try:
                    clocks.append(self.config.clock(path, request))
                    series, left_out = files.read_series(name, path, clocks[-1])
                    every += series
                    unread += [Unread(document=name, reason=one_line(why)) for why in left_out]
                except (OSError, ValueError) as error:
                    unread.append(Unread(document=name, reason=describe(error).partition(": ")[2]))
        if not every and unread:
            raise SourceError(f"{unread[0].document}: {unread[0].reason}", cause="malformed_reply")
        if not every:
            return Findings(cause="empty_corpus")
        labels = {f"{each.name} {Path(each.document).stem}": each for each in every}
        wanted, named = _chosen(labels, request.query)
        found = _no_such(each.name for each in every)
        if chosen := [each for label, each in labels.items() if label in wanted]:
            window = window_of(request, lambda: max(each.times[-1] for each in chosen))
            notes = [observed.assumptions(clocks, request.language)]
            notes += [words("unread", request.language, **vars(each)) for each in unread[:3]]
            found = summary.findings(
                chosen, {labels[n].name for n in named}, window, request, notes
            )
        return found.model_copy(update={"unread": unread[:20]})


class PrometheusMetrics(Source):
    def __init__(self, config: MetricsConfig, url: str, token: str | None) -> None:
        self.config, self.url, self.token = config, url, token

    async def search(self, request: Request) -> Findings:
        from evigate.sources.metrics import prometheus, summary

        queries: list[tuple[str | None, str]] = [(None, request.query)]
        if known := self.config.queries or (request.query.startswith("*") and _EVERY_SERVER_HAS):
            queries = [(name, known[name]) for name in sorted(_chosen(known, request.query)[0])]
            if not queries:
                return _no_such(known)
        asked = window_of(request, lambda: None)
        end = min(asked.end, request.now.timestamp())
        window = Window(min(end, asked.start) if math.isfinite(asked.start) else end - HOUR, end)
        with_before = Window(2 * window.start - window.end, window.end)
        replies = await side_by_side(
            prometheus.query_range(self.url, self.token, *each, with_before) for each in queries
        )
        every = [series for found, _ in replies for series in found]
        warnings = "; ".join(each for _, warned in replies for each in warned)
        notes = [words("series.partial", request.language, warning=warnings)] if warnings else []
        sampled = words("series.sampled", request.language, step=prometheus.step_for(with_before))
        found = await in_thread(
            lambda: summary.findings(every, set(), window, request, notes, caveat=sampled)
        )
        if warnings and not found.passages:  # a part is missing, so an empty rest shows nothing
            raise SourceError(warnings, cause="partial_reply")
        return found.model_copy(update={"cause": "partial_reply"}) if warnings else found
