"""What tells one model from another, without loading it."""

from __future__ import annotations

import functools
import hashlib
from pathlib import Path

_DECISIVE = ("*.json", "*.txt", "*.safetensors", "*.onnx", "onnx/*.onnx")


@functools.cache
def fingerprint(reference: str) -> str:
    """A hub name stands for itself. A folder stands for its contents, wherever it lies."""
    folder = Path(reference)
    if not folder.is_dir():
        return reference
    digest = hashlib.sha256()
    for file in sorted(file for pattern in _DECISIVE for file in folder.glob(pattern)):
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return f"sha256:{digest.hexdigest()}"
