"""What a page shows without text: pictures, icons and the controls of a form."""

from __future__ import annotations

import re
from typing import Any

from evigate.text.unread import mark

TICKED, UNTICKED = "☑", "☐"
EMBEDDED = {
    "iframe": "frame", "object": "embedded object", "embed": "embedded object", "canvas": "drawing",
    "video": "video", "audio": "sound",
}  # fmt: skip
# What icon sets and wikis call these two.
_NAMES = dict.fromkeys(("tick", "check", "checkmark"), "✓")
_NAMES |= dict.fromkeys(("cross", "xmark", "times", "error"), "✗")
_PLAIN_STYLES = {
    "fa", "fas", "far", "solid", "regular", "icon", "icons", "bi", "glyphicon", "emoticon", "lucide",
    "feather", "mdi", "circle", "lg", "fw", "fill", "green", "red", "text", "success", "danger",
    "svg", "png", "gif", "mark",
}  # fmt: skip
_IS_AN_ICON = re.compile(r"(?i)icon|\b(?:fa[srb]?|bi|mdi)\b|tick|check|cross")


def sign_for(node: Any) -> str | None:
    """Give what stands for an element that shows something other than its text. None for any other."""
    if not node.attributes and node.tag not in ("img", "svg", "select"):
        return None
    given = {name: (value or "").strip() for name, value in node.attributes.items()}
    if node.tag == "input":
        return _input(given)
    if node.tag == "select":
        chosen = node.css("option[selected]") or node.css("option")[: "multiple" not in given]
        return f" {', '.join(option.text().strip() for option in chosen)} "
    if node.tag in ("img", "svg"):
        title = node.css_first("title") if node.tag == "svg" else None
        return icon(given | ({"title": title.text().strip()} if title else {}), "picture")
    if given.get("role") in ("checkbox", "radio", "switch") and not node.text().strip():
        return _box(given.get("aria-checked") == "true")
    if any(child.is_element_node or child.text().strip() for child in node.iter(include_text=True)):
        return None
    if node.tag in ("progress", "meter") or ("-" in node.tag or ":" in node.tag):
        return icon(given, node.tag)
    is_an_icon = _IS_AN_ICON.search(given.get("class", "")) or given.get("role") == "img"
    return (
        icon(given, "icon") if node.tag in ("i", "span", "em", "div", "td") and is_an_icon else None
    )


def _box(is_ticked: bool) -> str:
    return f" {TICKED if is_ticked else UNTICKED} "


def _input(given: dict[str, str]) -> str:
    kind = given.get("type", "text").lower()
    if kind in ("checkbox", "radio"):
        return _box("checked" in given)
    is_shown = kind not in ("hidden", "password", "submit", "reset", "button", "image", "file")
    return f" {given.get('value', '')} " if is_shown else " "


def icon(given: dict[str, str], kind: str) -> str:
    """An author's own description counts first, then a plain tick or cross by its name."""
    if label := given.get("alt") or given.get("aria-label") or given.get("title"):
        label = " ".join(label.split())
        if not re.fullmatch(
            r"(?i)(?:image|picture|img|icon) ?\d*|.*\.(?:png|jpe?g|gif|svg)", label
        ):
            return f" {_NAMES.get(label.strip('():').lower()) or f'[{label}]'} "
    file = given.get("src", "").partition("?")[0].rpartition("/")[2]
    for name in (given.get("class", ""), file):
        words = set(re.findall(r"[a-z]+", name.lower())) - _PLAIN_STYLES
        if len(words) == 1 and (sign := _NAMES.get(words.pop())):
            return f" {sign} "
    may_say_yes_or_no = any(word in f"{given.get('class', '')} {file}".lower() for word in _NAMES)
    is_decoration = (
        given.get("alt") == ""
        or given.get("aria-hidden") == "true"
        or given.get("role") in ("presentation", "none")
    )
    return " " if is_decoration and not may_say_yes_or_no else f" {mark(kind)} "


def state_of_task(item: Any) -> str:
    """Give the box of an item in a list of tasks, where only a class or an attribute has its state."""
    if item.css_first("input[type=checkbox]") is not None:
        return ""
    if (state := _stated(item)) is not None:
        return _box(state)
    is_in_a_task_list = re.search(
        r"task-?list|check-?list", item.parent.attributes.get("class") or ""
    )
    has_ticked_ones = is_in_a_task_list or _has_a_ticked_neighbour(item)
    return _box(False) if has_ticked_ones and not _draws_its_own(item) else ""


def _stated(item: Any) -> bool | None:
    given = item.attributes
    classes = (given.get("class") or "").split()
    flag = given.get("data-checked") or given.get("aria-checked")
    if flag in ("true", "false"):
        return bool(flag == "true")
    return True if "checked" in classes else False if "unchecked" in classes else None


def _has_a_ticked_neighbour(item: Any) -> bool:
    ticked = item.parent.css_first("li.checked")
    return ticked is not None and ticked.parent.mem_id == item.parent.mem_id


def _draws_its_own(item: Any) -> bool:
    return item.css_first("img, svg, i") is not None
