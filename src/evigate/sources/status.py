"""A document's status, however it is spelled."""

from __future__ import annotations

import re

from evigate.kernel.record.evidence import Passage
from evigate.text.script import normalise

_OUT_OF_FORCE = {
    "draft": r"draft|wip|work in progress|proposed|proposal|(?:in|under) review|pending\b.*"
    r"|unpublished|unapproved|not (?:yet )?(?:approved|published)|草稿|草案|初稿|征求意见|徵求意見"
    r"|送审|待审|审核中|未发布|未發布|未批准|讨论稿"
    r"|entwurf|in bearbeitung|brouillon|projet|borrador|bozza|rascunho"
    r"|minuta|concept|utkast|черновик|проект|초안|下書き|ドラフト",
    "withdrawn": r"withdrawn|retracted|revoked|recalled|repealed|cancell?ed|void|invalid"
    r"|do not use|no longer (?:valid|in force|in effect)|zurückgezogen|ungültig"
    r"|retirée?|annulée?|abrogée?|retirado|anulado|derogado"
    r"|ritirato|revogado|廃止|폐지|撤回|撤销|撤銷|作废|作廢|废止|廢止|无效",
    "rejected": r"rejected|declined|abandoned|april fools?|驳回|駁回|否决|否決|拒绝",
    "superseded": r"super[sc]eded|replaced|obsolete|outdated"
    r"|ersetzt|veraltet|remplacée?|obsolète|obsoleto|sustituido|取代|替代|过时|過時",
    "deferred": r"deferred|postponed|on hold|suspended|搁置|暂停|暂缓",
    "retired": r"retired|deprecated|archived|expired|inactive|归档|歸檔|失效|过期|過期|废弃|停用",
}
_PATTERNS = {
    status: re.compile(rf"(?<![a-z])(?:{spellings})(?![a-z])")
    for status, spellings in _OUT_OF_FORCE.items()
}
_SYNONYMS = {
    "已发布": "published", "发布": "published", "已發布": "published", "已批准": "approved",
    "现行": "active", "現行": "active", "有效": "active", "生效": "active", "定稿": "final",
}  # fmt: skip


def out_of_force(status: str) -> str | None:
    """The standard word for a status that means "do not rely on this"."""
    text = normalise(status).replace("_", " ").replace("-", " ")
    return next((name for name, pattern in _PATTERNS.items() if pattern.search(text)), None)


def standard_status(status: str) -> str:
    return out_of_force(status) or _SYNONYMS.get(normalise(status), normalise(status))


def with_standing(passage: Passage) -> Passage:
    """The gates read the standard word alone."""
    standing = standard_status(passage.status) if passage.status else None
    return passage.model_copy(update={"standing": standing})
