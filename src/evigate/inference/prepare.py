"""Fetch a model once and turn it into a folder that loads quickly and offline."""

from __future__ import annotations

import json
import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from evigate.errors import Fault, describe, one_line
from evigate.inference.models import Models
from evigate.support import progress

ARCHITECTURES = ("bert", "roberta", "xlm-roberta", "electra", "deberta-v2")
_PREFIXES = ("bert.", "roberta.", "electra.", "deberta.")
_OWN_GRAPHS = ("model.onnx", "onnx/model.onnx")
# The one layout of DeBERTa that the graph builder reproduces (v3, and its multilingual twin).
_DEBERTA = {"relative_attention": True, "share_att_key": True, "norm_rel_ebd": "layer_norm"}


def prepare(reference: str, target: Path, *, quantize: bool) -> None:
    """Write `config.json`, `tokenizer.json`, `model.onnx` and the embedding tables to `target`."""
    files = _Files(reference)
    config = json.loads(files.get("config.json").read_text(encoding="utf-8"))
    _write_tokenizer(files, target / "tokenizer.json")
    if _can_bind(config) and files.has("model.safetensors"):
        weights = files.get("model.safetensors")
        with progress.track(progress.Task(f"preparing {files.name}")):
            _bind(config, weights, target, quantize=quantize)
    elif own := next(filter(files.has, _OWN_GRAPHS), None):
        shutil.copyfile(files.get(own), target / "model.onnx")
    else:
        if _can_bind(config) and not files.folder:
            files.get("model.safetensors")  # offline, this says what is missing
        raise Fault(
            f"model {files.name} has no model.onnx, and no model.safetensors of a supported kind "
            f"({', '.join(ARCHITECTURES)}); export it to ONNX or choose another under [models]"
        )
    (target / "config.json").write_text(json.dumps(config), encoding="utf-8")


def _can_bind(config: dict[str, Any]) -> bool:
    if config.get("model_type") == "deberta-v2":
        plain = not config.get("conv_kernel_size") and not config.get("position_biased_input", True)
        return plain and all(config.get(key) == value for key, value in _DEBERTA.items())
    if config.get("embedding_size", config.get("hidden_size")) != config.get("hidden_size"):
        return False  # small ELECTRA models project their embeddings, which the graph does not
    return config.get("model_type") in ARCHITECTURES and config.get("hidden_act") == "gelu"


def _bind(config: dict[str, Any], file: Path, target: Path, *, quantize: bool) -> None:
    from safetensors.numpy import load_file

    from evigate.inference.graph import build, overflow_probe

    weights = {
        name.split(".", 1)[1] if name.startswith(_PREFIXES) else name: value
        for name, value in load_file(file).items()
    }
    for table in ("word", "position", "token_type"):
        if (value := weights.get(f"embeddings.{table}_embeddings.weight")) is not None:
            np.save(target / f"{table}.npy", value.astype(np.float16 if quantize else np.float32))
    graph = build(config, weights, quantize=quantize)
    (target / "model.onnx").write_bytes(graph.SerializeToString())
    if quantize:
        (target / "probe.onnx").write_bytes(overflow_probe().SerializeToString())


def _write_tokenizer(files: _Files, target: Path) -> None:
    if files.has("tokenizer.json"):
        shutil.copyfile(files.get("tokenizer.json"), target)
        return
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    # Older RoBERTa repositories hold only the vocabulary and the merges.
    vocabulary, merges = str(files.get("vocab.json")), str(files.get("merges.txt"))
    tokenizer = Tokenizer(models.BPE.from_file(vocabulary, merges))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.post_processor = processors.RobertaProcessing(
        ("</s>", 2), ("<s>", 0), add_prefix_space=False
    )
    tokenizer.save(str(target))


class _Files:
    """The files of a model: in a folder, or on the hub as `owner/name` or `owner/name@revision`."""

    def __init__(self, reference: str) -> None:
        self.folder = Path(reference) if Path(reference).is_dir() else None
        self.name, _, revision = (reference, "", "") if self.folder else reference.partition("@")
        self.revision = revision or None
        self._listing: set[str] | None = None
        # The hub's client sends any token that it finds. Only a model that the user names may need one.
        self._token = False if reference in Models().by_job().values() else None

    def has(self, file: str) -> bool:
        if self.folder:
            return (self.folder / file).is_file()
        from huggingface_hub import HfApi, constants, try_to_load_from_cache

        if isinstance(try_to_load_from_cache(self.name, file, revision=self.revision), str):
            return True
        if constants.HF_HUB_OFFLINE:  # the cache is all there is
            return False
        if self._listing is None:
            try:
                info = HfApi().model_info(self.name, revision=self.revision, token=self._token)
            except Exception as error:
                raise self._unavailable(error) from error
            self._listing = {sibling.rfilename for sibling in info.siblings or ()}
        return file in self._listing

    def get(self, file: str) -> Path:
        if self.folder:
            if not self.has(file):
                raise Fault(f"model folder {self.folder} has no {file}; copy the whole model there")
            return self.folder / file
        from huggingface_hub import hf_hub_download

        try:
            with ExitStack() as stack:
                bar = _progress_bar(f"downloading {self.name}", stack)
                return Path(
                    hf_hub_download(
                        self.name, file, revision=self.revision, token=self._token, tqdm_class=bar
                    )
                )
        except Exception as error:
            raise self._unavailable(error) from error

    def _unavailable(self, error: Exception) -> Fault:
        return Fault(
            f"cannot download model {self.name} ({one_line(describe(error), 120)}); check "
            "HF_HUB_OFFLINE and the connection to huggingface.co (or set HF_ENDPOINT to a mirror), "
            "run `evigate download` where there is "
            "one, or name a folder with a copy under [models] in evigate.toml"
        )


def _progress_bar(label: str, stack: ExitStack) -> Any:
    """A tqdm class that draws nothing and passes large downloads on to `progress`."""
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[type-arg]
        def __init__(self, *args: Any, total: int | None = None, **kwargs: Any) -> None:
            super().__init__(disable=True)
            self.advance: progress.Advance = lambda amount: None
            if total and total > 20e6:
                self.advance = stack.enter_context(
                    progress.track(progress.Task(label, total, "bytes"))
                )
                self.advance(kwargs.get("initial", 0))

        def update(self, n: float | None = 1) -> None:
            self.advance(int(n or 0))

    return Bar
