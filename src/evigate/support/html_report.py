"""Reports as one HTML file, with plots in SVG. Every text that goes in stays text."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path

from evigate.errors import UsageError

_STYLE = """
:root{color-scheme:light dark;font:15px/1.5 system-ui,sans-serif}
body{max-width:64rem;margin:2rem auto;padding:0 1rem}
table{border-collapse:collapse;margin:.5rem 0 1.5rem;font-variant-numeric:tabular-nums}
th,td{padding:.3rem .8rem;text-align:left;border-bottom:1px solid #8884;vertical-align:top}
svg{vertical-align:top;width:30rem;max-width:100%;font-size:11px;fill:currentColor}
"""
_COLOURS = ("#2b7bd6", "#e0702a", "#2ba06a", "#a45bd1", "#c94f6d", "#8a8a2b")
_LEFT, _TOP, _WIDTH, _HEIGHT = 48, 28, 330, 210


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<h2>{escape(title)}</h2><table>{line('th', header)}{body}</table>" if body else ""


def plot(
    title: str,
    across: str,
    up: str,
    lines: Mapping[str, Sequence[tuple[float, float]]],
    top: float = 1,
) -> str:
    """Both axes are shares, from 0 to 1 and from 0 to `top`."""

    def at(x: float, y: float) -> tuple[float, float]:
        return round(_LEFT + x * _WIDTH, 1), round(_TOP + (1 - min(y / top, 1)) * _HEIGHT, 1)

    parts = [_text(_LEFT, 14, f"{title}: {up} by {across}", 'font-weight="600"')]
    for step in (0, 0.25, 0.5, 0.75, 1):
        x, y = at(step, step * top)
        parts.append(f'<path d="M{_LEFT} {y}h{_WIDTH}M{x} {_TOP}v{_HEIGHT}" stroke="#8884"/>')
        parts.append(_text(_LEFT - 6, y + 4, f"{step * top * 100:.3g}%", 'text-anchor="end"'))
        parts.append(_text(x, _TOP + _HEIGHT + 16, f"{step:.0%}", 'text-anchor="middle"'))
    for number, (name, points) in enumerate(lines.items()):
        colour, spots = _COLOURS[number % len(_COLOURS)], [at(*point) for point in points]
        path = " ".join(f"{x},{y}" for x, y in spots)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += [
            f'<circle cx="{x}" cy="{y}" r="3" fill="{colour}"/>'
            for x, y in spots
            if len(spots) < 20
        ]
        parts.append(_text(_LEFT + 8, _TOP + 16 + 14 * number, name, f'fill="{colour}"'))
    return (
        f'<svg viewBox="0 0 400 270" role="img" aria-label="{escape(title)}">{"".join(parts)}</svg>'
    )


def bars(title: str, counts: Mapping[str, int]) -> str:
    parts, most = [_text(0, 14, title, 'font-weight="600"')], max(counts.values(), default=0) or 1
    for row, (name, count) in enumerate(counts.items()):
        y, width = 28 + 22 * row, 200 * count / most
        parts.append(
            f'<rect x="150" y="{y}" width="{width:.1f}" height="15" fill="{_COLOURS[0]}"/>'
        )
        parts += [_text(0, y + 12, name), _text(156 + width, y + 12, f"{count:,}")]
    box = f"0 0 400 {30 + 22 * len(counts)}"
    return f'<svg viewBox="{box}" role="img" aria-label="{escape(title)}">{"".join(parts)}</svg>'


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}" {attributes}>{escape(text)}</text>'


def page(title: str, *parts: str) -> str:
    policy = "default-src 'none'; style-src 'unsafe-inline'"
    return (
        f'<!doctype html><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{policy}">'
        f'<meta name="viewport" content="width=device-width"><title>{escape(title)}</title>'
        f"<style>{_STYLE}</style><h1>{escape(title)}</h1>{''.join(parts)}"
    )


def write(file: Path, text: str) -> None:
    """A write that fails leaves the file as it was."""
    target = file.resolve()
    draft = target.with_name(f".{target.name}.partial")
    try:
        if file.exists() and not file.is_file():  # such as /dev/stdout
            file.write_text(text, encoding="utf-8")
            return
        try:
            draft.write_text(text, encoding="utf-8")
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"cannot write {file}: {error.strerror}; choose another place") from None


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"
