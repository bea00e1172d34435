"""The time, level and message of a record's first line, in any of the usual layouts."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from evigate.sources.stamps import Clock, Stamp

LEVELS = ("trace", "debug", "info", "notice", "warning", "error", "critical")
HEAD = 240  # a line's time and level stand within this many characters
_SPELLINGS = {
    "trace": "finest finer verbose trc vrb v", "debug": "fine dbg d 调试",
    "info": "information informational inf log note i 信息", "notice": "",
    "warning": "warn wrn w 警告", "error": "err severe e 错误",
    "critical": "crit fatal ftl alert emerg emergency panic f 致命",
}  # fmt: skip
_LEVEL_OF = {word: level for level, more in _SPELLINGS.items() for word in (level, *more.split())}
_SYSLOG = ("critical", "critical", "critical", "error", "warning", "notice", "info", "debug")
_WORD = "|".join(sorted((word for word in _LEVEL_OF if len(word) > 1), key=len, reverse=True))
_LEVEL = re.compile(
    rf"[\[<(|] ?(?:\w+:)?((?i:{_WORD})) *[\]>)|]|(?<![\w./-])({_WORD.upper()})(?![\w./])"
    rf"|^[\s\]|,:-]*((?i:{_WORD}))(?=[\s:|])|^(?: +\d+){{0,2}} ([VDIWEF])[ /]"
    rf"|\b(?:kern|user|daemon|auth|local\d)\.({_WORD})\b|(?<=\]: )({_WORD}):"
    rf"|^\]? [\w-]+\.({_WORD.upper()}):"
)
_ACCESS = re.compile(r'"([A-Z]{3,7} [^"?]*)[^"]* HTTP/[\d.]+" ((\d)\d\d) ')
_PAIR = re.compile(r'(?<![\w.@-])([\w.@-]+)=("(?:[^"\\]|\\.)*"|\S*)')
_KEYS = {
    "time": ("timestamp", "@timestamp", "time", "ts", "t", "@t", "datetime", "asctime", "date",
             "__realtime_timestamp", "timeunixnano", "time_unix_nano", "observedtimeunixnano"),
    "level": ("level", "severity", "lvl", "levelname", "log.level", "loglevel", "@l", "priority",
              "severitytext", "severity_text", "level_name"),
    "message": ("message", "msg", "event", "log", "@m", "@mt", "text", "body"),
    "error": ("error", "err", "exception"),
}  # fmt: skip


class Line(NamedTuple):
    stamp: Stamp | None
    level: str | None
    message: str
    by_digits: bool = False  # its level is a number, so lines that look alike may differ in it


def parse(line: str, clock: Clock) -> Line:
    if fields := _fields(line):
        return _structured(line, fields, clock)
    stamp = clock.find(line[:HEAD])
    before, after = (line[: stamp.start], line[stamp.end :]) if stamp else ("", line)
    if priority := re.match(r"<(\d{1,3})>", line):
        return Line(stamp, _SYSLOG[int(priority[1]) % 8], after, by_digits=True)
    if stamp and re.match(r"[IWEF]\d", line[stamp.start :]):
        return Line(stamp, _LEVEL_OF[line[stamp.start].lower()], after.partition("] ")[2] or after)
    if after.lstrip().startswith(("{", "stdout F {", "stderr F {")) and (
        fields := _fields(after[after.index("{") :])
    ):
        return _structured(line, fields, clock)._replace(stamp=stamp)
    if len(before) < 40 and (found := _LEVEL.search(before)):
        return Line(stamp, _level(found), after)
    if (found := _LEVEL.search(after[:HEAD])) and len(after[: found.start()].split()) <= 6:
        return Line(stamp, _level(found), after[found.end() :])
    if status := _ACCESS.search(line):
        level = {"5": "error", "4": "warning"}.get(status[3], "info")
        return Line(stamp, level, f"HTTP{status[2]} {status[1]}", by_digits=True)
    return Line(stamp, None, after)


def _level(found: re.Match[str]) -> str:
    return _LEVEL_OF[found[found.lastindex or 0].lower()]


def _fields(line: str) -> dict[str, Any]:
    if line.startswith("{"):
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError):
            return {}
        nested = fields.get("log")
        inner = {f"log.{k}": v for k, v in nested.items()} if isinstance(nested, dict) else {}
        return _from_opentelemetry({key.lower(): value for key, value in (fields | inner).items()})
    if not _PAIR.match(line):
        return {}
    pairs = {key.lower(): value.strip('"') for key, value in _PAIR.findall(line)}
    return pairs if len(pairs) > 1 else {}


def _from_opentelemetry(fields: dict[str, Any]) -> dict[str, Any]:
    """It has four numbers to each level, and wraps a value in its type."""
    number = str(fields.pop("severitynumber", None) or fields.pop("severity_number", None) or "")
    if named := re.search(r"\d+", number) if "SEVERITY" not in number else None:
        fields["level"] = ("trace", "debug", "info", "warning", "error", "critical")[
            min(23, max(0, int(named[0][:3]) - 1)) // 4
        ]
        fields["by_digits"] = True
    elif number:
        fields["level"] = number.rpartition("_")[2]
    if isinstance(body := fields.get("body"), dict):
        fields["body"] = body.get("stringValue") or json.dumps(body, ensure_ascii=False)
    if "level_name" in fields:  # Monolog's own numbers are in hundreds
        fields["level"] = fields["level_name"]
    return fields


def _structured(line: str, fields: dict[str, Any], clock: Clock) -> Line:
    time, level, message, error = (
        next((fields[key] for key in keys if isinstance(fields.get(key), str | int | float)), "")
        for keys in _KEYS.values()
    )
    stamp = clock.find(str(time)[:HEAD] if time else line[:HEAD])
    named = {"by_digits", *(key for keys in _KEYS.values() for key in keys)}
    rest = " ".join(f"{key}={value}" for key, value in fields.items() if key not in named)
    text = ": ".join(str(each).strip() for each in (message, error) if each) or rest
    if str(level).isdecimal() and len(str(level)) < 4:
        number = int(level)
        tens = ("trace", "debug", "info", "warning", "error", "critical")
        name = _SYSLOG[number] if number < 8 else tens[max(0, min(number // 10 - 1, 5))]
        return Line(stamp, name, text, by_digits=True)
    if not level and message:  # a container's wrapper around a plain line
        inner = parse(str(message).lstrip("{"), clock)
        return inner._replace(stamp=stamp or inner.stamp)
    return Line(stamp, _LEVEL_OF.get(str(level).lower().rstrip("234")), text, "by_digits" in fields)
