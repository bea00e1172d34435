"""Load a prepared model and run it on one text or one pair of texts."""

from __future__ import annotations

import functools
import hashlib
import json
import os
import shutil
import threading
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from evigate.errors import Fault, describe
from evigate.inference.identity import fingerprint
from evigate.support.cache import cache_folder

MAX_TOKENS = 512
_LAYOUT = 2  # raised whenever a prepared folder would come out differently

Floats = NDArray[np.float32]


class Encoder:
    """One model. Inputs run one at a time, so a score never depends on its neighbours."""

    def __init__(self, folder: Path) -> None:
        self.config: dict[str, Any] = json.loads((folder / "config.json").read_text("utf-8"))
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(MAX_TOKENS)
        self._tables = {file.stem: np.load(file, mmap_mode="r") for file in folder.glob("*.npy")}
        self._session = _open_session(folder)
        self._inputs = {declared.name for declared in self._session.get_inputs()}

    def run(self, text: str, pair: str | None = None) -> tuple[Encoding, list[Floats]]:
        encoding = self.tokenizer.encode(text, pair)
        outputs = self._session.run(None, self._feed(encoding))
        return encoding, [output[0] for output in outputs]

    def _feed(self, encoding: Encoding) -> dict[str, NDArray[Any]]:
        ids, types = np.array(encoding.ids, np.int64), np.array(encoding.type_ids, np.int64)
        if "embedded" not in self._inputs:  # the repository's own graph
            given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": types}
            return {name: given[name][None] for name in self._inputs}
        embedded = self._tables["word"][ids].astype(np.float32)
        if (positions := self._tables.get("position")) is not None:
            first = self.config["pad_token_id"] + 1 if "roberta" in self.config["model_type"] else 0
            embedded += positions[first : first + len(ids)]
        if (segments := self._tables.get("token_type")) is not None:
            embedded += segments[np.minimum(types, len(segments) - 1)]
        feed = {"embedded": embedded[None]}
        return feed | self._distances(len(ids)) if "forward" in self._inputs else feed

    def _distances(self, length: int) -> dict[str, NDArray[Any]]:
        """Which row of DeBERTa's relative-position table each pair of tokens uses."""
        buckets, longest = self.config["position_buckets"], self.config["max_position_embeddings"]
        distance = np.arange(1 - length, length)
        half = buckets // 2
        far = np.log(np.maximum(np.abs(distance), half) / half) / np.log((longest - 1) / half)
        bucket = np.sign(distance) * (np.ceil(far * (half - 1)) + half)
        bucket = np.where(np.abs(distance) <= half, distance, bucket)
        rows = np.clip(bucket + buckets, 0, 2 * buckets - 1).astype(np.int32)
        steps = np.arange(length)
        square = (rows - rows[0])[steps[:, None] - steps[None, :] + length - 1]
        shape = (1, self.config["num_attention_heads"], length, length)
        return {
            "forward": np.ascontiguousarray(np.broadcast_to(square, shape)),
            "backward": np.ascontiguousarray(np.broadcast_to(square.T, shape)),
            "near": np.array([rows[0]], np.int64),
            "far": np.array([rows[-1] + 1], np.int64),
        }


def _open_session(folder: Path) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    start = functools.partial(onnxruntime.InferenceSession, providers=["CPUExecutionProvider"])
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # Several models take turns on the same cores; an idle one must not spin on them.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if (probe := folder / "probe.onnx").exists():
        # Fast 8-bit products saturate on x86 processors without VNNI. The safe kernel takes
        # twice as long, so it is chosen only where the largest possible product comes out wrong.
        (product,) = start(str(probe)).run(None, {"x": np.full((1, 64), 255, np.uint8)})
        if product.item() != 64 * 255 * 127:
            options.add_session_config_entry("session.x64quantprecision", "1")
    # The fused kernel is not vectorised, and is five times slower than its two parts.
    return start(str(folder / "model.onnx"), options, disabled_optimizers=["SkipLayerNormFusion"])


_loading: dict[str, threading.Lock] = {}


def load(reference: str, *, quantize: bool = True) -> Encoder:
    """The model that `reference` names, shared by the whole process."""
    with _loading.setdefault(reference, threading.Lock()):
        return _load(reference, quantize)


def is_at_hand(reference: str) -> bool:
    """Whether it would load without a download."""
    return Path(reference).is_dir() or _folder_of(reference, quantize=True).is_dir()


def _folder_of(reference: str, quantize: bool) -> Path:
    key = hashlib.sha256(f"{_LAYOUT} {quantize} {fingerprint(reference)}".encode()).hexdigest()
    return cache_folder("models") / f"{Path(reference.partition('@')[0]).name}-{key[:12]}"


@functools.cache
def _load(reference: str, quantize: bool) -> Encoder:
    folder = _folder_of(reference, quantize)
    try:
        if not folder.is_dir():
            _prepare_once(reference, folder, quantize)
        return Encoder(folder)
    except Fault:
        raise
    except Exception as error:
        raise Fault(
            f"cannot load model {reference} ({describe(error)}); delete {folder} and try again"
        ) from error


def _prepare_once(reference: str, folder: Path, quantize: bool) -> None:
    from evigate.inference.prepare import prepare

    with FileLock(f"{folder}.lock"):
        if folder.is_dir():
            return
        draft = Path(f"{folder}.partial")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        prepare(reference, draft, quantize=quantize)
        draft.rename(folder)
