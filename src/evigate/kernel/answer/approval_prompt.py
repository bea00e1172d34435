"""What a person is asked before a write. Code builds it from the arguments and the records."""

from __future__ import annotations

import json
import re
from typing import Any

from evigate.errors import one_line
from evigate.kernel.answer.phrases import say
from evigate.kernel.record.events import ActionRequested
from evigate.kernel.record.policy import Policy, in_language
from evigate.kernel.record.state import State
from evigate.kernel.rules import timeline
from evigate.kernel.rules.held import all_it_says, usable_evidence
from evigate.text.json_fields import is_an_id_key, words_of
from evigate.text.script import has_han, mentions, printable

LONGEST_NAME = 60
# The words of a key under which a record says what it is called, the likeliest first.
_NAMES = ("nickname", "name", "title", "label", "product", "item", "名称", "姓名", "description")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def approval_prompt(state: State, policy: Policy, request: ActionRequested) -> str:
    """Word the question. It shows every argument in full, since the approval is for exactly those."""
    action, language = policy.actions[request.action], state.language
    names = _Names(state)
    own = in_language(action.approval_prompt, language)
    rest = ", ".join(
        f"{names.label(key, value)}: {names.shown(key, value)}"
        for key, value in request.args.items()
        if key not in _PLACEHOLDER.findall(own)
    )
    listed = f" ({rest})" if rest else ""
    if own:
        question = _PLACEHOLDER.sub(
            lambda key: names.shown(key[1], request.args.get(key[1]), quoted=False), own
        )
        question += listed
    else:
        label = in_language(action.label, language) or request.action.replace("_", " ")
        question = say(f"approval.{request.approver}", language, what=label + listed)
    why = say(f"waits.{request.waits_because}", language, otherwise="")
    return printable(f"{question} {why}".strip())


class _Names:
    """What the records of a conversation call the objects whose ids they hold."""

    def __init__(self, state: State) -> None:
        self.language, self.calls = state.language, timeline.calls(state)
        seen = [text for held in usable_evidence(state) for text in all_it_says(held)]
        self.seen = "\n".join([*seen, *(f"{call.args} {call.results}" for call in self.calls)])

    def label(self, key: str, value: Any) -> str:
        words = words_of(key) if key.isascii() and not re.search(r"\d", key) else [key]
        is_named = len(words) > 1 and words[-1] == "id" and self._name_of(value)
        return one_line(" ".join(words[:-1] if is_named else words) or key, 40)

    def shown(self, key: str, value: Any, *, quoted: bool = True) -> str:
        if isinstance(value, list):
            return f"[{', '.join(self.shown(key, item) for item in value)}]"
        if isinstance(value, dict):
            parts = (
                f"{self.label(k, inner)}: {self.shown(k, inner)}" for k, inner in value.items()
            )
            return f"{{{', '.join(parts)}}}"
        is_one_word = isinstance(value, str) and re.fullmatch(r"[\w@.:+#-]+", value)
        is_an_id = is_an_id_key(key) or bool(is_one_word and re.search(r"\d", value))
        if is_an_id and (name := self._name_of(value)):
            return f"“{name}” ({value})"
        written = value if is_one_word and not quoted else json.dumps(value, ensure_ascii=False)
        is_unheard_of = (
            is_an_id_key(key) and value is not None and not mentions(self.seen, str(value))
        )
        return (
            f"{written} {say('approval.unheard_of', self.language)}" if is_unheard_of else written
        )

    def _name_of(self, value: Any) -> str | None:
        if isinstance(value, bool) or not isinstance(value, str | int):
            return None
        for call in reversed(self.calls):
            for record in call.records():
                if name := self._in(record, str(value)):
                    return name
            is_its_look_up = (
                list(map(str, call.args.values())) == [str(value)] and len(call.results) == 1
            )
            only = call.results[0] if is_its_look_up else None
            if (
                isinstance(only, dict)
                and not any(map(is_an_id_key, only))
                and (name := self._called(only))
            ):
                return name
        return None

    def _in(self, record: dict[str, Any], wanted: str) -> str | None:
        """An order holds its customer's id too, but only its first id is its own."""
        if isinstance(record.get(wanted), dict):
            return self._called(record[wanted])
        ids = sorted(filter(is_an_id_key, record), key=lambda key: key.lower() != "id")
        for key in (key for key in ids if str(record[key]) == wanted):
            stem = words_of(key)[:-1]
            beside = {
                k: v
                for k, v in record.items()
                if stem and k != key and words_of(k)[: len(stem)] == stem
            }
            if name := self._called(beside) or (key == ids[0] and self._called(record)):
                return name
        return None

    def _called(self, record: dict[str, Any]) -> str | None:
        names = [
            text
            for word in _NAMES
            for key, text in record.items()
            if word in words_of(key)
            and not is_an_id_key(key)
            and isinstance(text, str)
            and text.strip()
        ]
        names.sort(key=lambda text: has_han(text) != (self.language == "zh"))
        return one_line(re.sub("[“”]", "'", names[0]), LONGEST_NAME) if names else None
