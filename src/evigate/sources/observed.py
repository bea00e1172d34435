"""What logs and metrics share: their files, their clocks, and the words of their reports."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import Field

from evigate.kernel.record.policy import Zone
from evigate.sources.base import Missing, Request, Seconds, SourceConfig, SourceError
from evigate.sources.stamps import Clock
from evigate.sources.window import day_asked
from evigate.text.script import Language

# fmt: off
_WORDS = {
    "assumed": ("Assumed: {what}.", "假定：{what}。"),
    "assumed.zone": ("times without a zone are in {value}", "未注明时区的时间按 {value} 计"),
    "assumed.offset": ("the times shown are meant, not the data's own at UTC{value}",
                       "所问的是这里显示的时间，而非数据自身的 UTC{value} 时间"),
    "assumed.year": ("the year is {value}", "年份为 {value}"),
    "assumed.day_first": ("dates have the day first", "日期中日在月前"),
    "assumed.month_first": ("dates have the month first", "日期中月在日前"),
    "covers": ("the data covers {range}", "数据覆盖 {range}"),
    "logs.found": ("{name}, {range} ({zone}): {count:,} records{filter}; patterns: {patterns:,}.",
                   "{name}，{range}（{zone}）：{count:,} 条记录{filter}，共 {patterns:,} 种模式。"),
    "logs.untimed": ("{name}: {count:,} records{filter}; patterns: {patterns:,}.",
                     "{name}：{count:,} 条记录{filter}，共 {patterns:,} 种模式。"),
    "logs.level": (" at {level} or above", "（{level} 及以上级别）"),
    "logs.words": (" with “{words}”", "（含“{words}”）"),
    "logs.levels": ("By level: {levels}.", "按级别：{levels}。"),
    "logs.cut": ("Cut: only {shown} patterns are shown, and {rest:,} records are not.",
                 "已截断：只显示 {shown} 种模式，另有 {rest:,} 条记录未显示。"),
    "logs.left_out": ("Left out, for having no time: {count:,} records.",
                      "有 {count:,} 条记录没有时间，未计入。"),
    "logs.group": ("{count:,} × {level}{template}", "{count:,} 次 {level}{template}"),
    "logs.when": ("When: {range}", "时间：{range}"),
    "logs.line": ("Line {number}: {text}", "第 {number} 行：{text}"),
    "series": ("{name}, {range} ({zone}): {count:,} points from {low} to {high}, mean {mean}, "
               "median {median}, 95th percentile {p95}, 99th {p99}.",
               "{name}，{range}（{zone}）：{count:,} 个点，范围 {low} 至 {high}，均值 {mean}，"
               "中位数 {median}，95 分位 {p95}，99 分位 {p99}。"),
    "series.change": ("The mean was {before} in the time before{change}.",
                      "此前一段时间的均值为 {before}{change}。"),
    "series.outlying": ("Outside its earlier range: {stretches}.", "超出此前范围：{stretches}。"),
    "series.peak": ("{range}, reaching {value}", "{range}，达到 {value}"),
    "series.within": ("No stretch lies outside its earlier range.", "没有超出此前范围的时段。"),
    "series.too_few": ("There are too few points to look for outliers.", "数据点太少，无法判断离群。"),
    "series.gaps": ("No data, which is not zero: {stretches}.", "无数据（不等于零）：{stretches}。"),
    "series.blank": ("Values that are no number: {count:,}.", "非数值的点：{count:,} 个。"),
    "series.sampled": ("It was sampled every {step:,} s, so anything shorter may be missed.",
                       "每 {step:,} 秒采样一次，更短的变化可能被漏掉。"),
    "series.cut": ("Cut: {count:,} more series are not shown.", "已截断：另有 {count:,} 个序列未显示。"),
    "series.absent": ("No data at this time for: {names}.", "此时段没有数据的序列：{names}。"),
    "series.partial": ("The server warned that its reply may be partial: {warning}",
                       "服务器警告返回结果可能不完整：{warning}"),
    "unread": ("Not read, in {document}: {reason}.", "{document} 中未能读取：{reason}。"),
    "more": ("and {count} more", "另有 {count} 处"),
}
# fmt: on


def words(key: str, language: Language, **values: object) -> str:
    return _WORDS[key][language == "zh"].format(**values)


def assumptions(clocks: Iterable[Clock], language: Language) -> str:
    made = (pair for clock in clocks for pair in clock.assumed.items())
    told = dict.fromkeys(words(f"assumed.{name}", language, value=value) for name, value in made)
    return words("assumed", language, what="; ".join(told)) if told else ""


class ObservedConfig(SourceConfig):
    channel: str = "observation"
    timeout: Seconds = 120
    timezone: Zone | None = None  # of stamps that name none. By default, the configuration's
    year: Annotated[int, Field(ge=1970, le=2999)] | None = None
    day_first: bool | None = None

    def clock(self, file: Path, request: Request) -> Clock:
        zone = ZoneInfo(self.timezone) if self.timezone else request.zone
        written, asked = date.fromtimestamp(file.stat().st_mtime), day_asked(request)
        since = str(request.params.get("since", ""))
        named = int(since[:4]) if since[:4].isdigit() and since[4:5] == "-" else None
        return Clock(
            zone, written, self.year or named or (asked.year if asked else None), self.day_first
        )


def require(path: Path, what: str) -> None:
    if not path.exists():
        raise Missing(f"there is no {path}; give the path of your {what}")


def files_in(root: Path) -> dict[str, Path]:
    """By their names under `root`, without hidden ones."""
    if not root.exists():
        raise SourceError(f"{root.name} is gone")
    if not root.is_dir():
        return {root.name: root}
    found = {path.relative_to(root).as_posix(): path for path in sorted(root.rglob("*"))}
    return {n: path for n, path in found.items() if "/." not in f"/{n}" and path.is_file()}
