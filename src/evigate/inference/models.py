"""Which model does which job. The defaults are pinned, so a configuration's id means one thing."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo

from evigate.inference.identity import fingerprint
from evigate.kernel.record.base import Record
from evigate.text.script import has_han


def _folder_or_name(reference: str, info: ValidationInfo) -> str:
    folder = Path(info.context or ".") / Path(reference).expanduser()
    if folder.is_dir():
        return str(folder.resolve())
    if reference.startswith((".", "/", "~")) or "\\" in reference:
        raise ValueError(f"there is no folder {folder}; give a folder, or a name like owner/model")
    return reference


Model = Annotated[str, AfterValidator(_folder_or_name)]


class Models(Record):
    reranker: Model = "cross-encoder/ms-marco-MiniLM-L6-v2@233902d25c440f23af6f7d6e94d2946bac0bee0a"
    reader: Model = "deepset/roberta-base-squad2@adc3b06f79f797d1c575d5479d6f5efe54a9e3b4"
    answerability: Model = (
        "cross-encoder/qnli-electra-base@c7dea87c98b2269a935686c31336e97e837cbbeb"
    )
    entailment: Model = (
        "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli@6f5cf0a2b59cabb106aca4c287eed12e357e90eb"
    )
    multilingual_reranker: Model = (
        "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1@1427fd652930e4ba29e8149678df786c240d8825"
    )
    multilingual_entailment: Model = (
        "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
        "@b5113eb38ab63efdd7f280f8c144ea8b13f978ce"
    )
    # For claims, if that is to be another model than the one for entailment.
    support: Model | None = None
    multilingual_support: Model | None = None
    embeddings: Model = (
        "sentence-transformers/all-MiniLM-L12-v2@a50ef00143b4d5391434df20ae11632588ac25be"
    )
    multilingual_embeddings: Model = (
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
        "@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
    )

    def for_search(self, *, multilingual: bool) -> tuple[str, str]:
        """The embedding model and the reranker."""
        if multilingual:
            return self.multilingual_embeddings, self.multilingual_reranker
        return self.embeddings, self.reranker

    def for_entailment(self, *texts: str) -> str:
        return self.multilingual_entailment if any(map(has_han, texts)) else self.entailment

    def for_support(self, *texts: str) -> str:
        own = self.multilingual_support if any(map(has_han, texts)) else self.support
        return own or self.for_entailment(*texts)

    def by_job(self) -> dict[str, str]:
        return {job: reference for job, reference in self if reference}

    def identity(self) -> dict[str, str]:
        return {job: fingerprint(reference) for job, reference in self.by_job().items()}
