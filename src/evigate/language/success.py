"""Wording that tells the user that an action was carried out."""

from __future__ import annotations

import re

from evigate.language.script import normalise

_DONE = r"(?:booked|sent|moved|cancell?ed|scheduled|rescheduled|paid|ordered|deleted|updated)"
_SUCCESS = re.compile(
    rf"\b(?:i|we)(?:'ve| have)? (?:just |now |already |successfully )?{_DONE}\b"
    rf"|\b(?:has|have) been (?:successfully )?{_DONE}\b"
    r"|已经?(?:为[你您]|帮[你您])?(?:成功)?(?:预订|预约|发送|取消|安排|支付|下单|删除|更新)"
)


def claims_success(text: str) -> bool:
    return _SUCCESS.search(normalise(text)) is not None
