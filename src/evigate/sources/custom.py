"""A type of source of the user's own: `type = "module:Class"`."""

from __future__ import annotations

import hashlib
import json
from typing import Any

from pydantic import ConfigDict

from evigate.errors import UsageError
from evigate.sources.base import Inference, Source, SourceConfig
from evigate.sources.functions import FunctionRef
from evigate.sources.python import source_of
from evigate.support.redaction import safe_description


class CustomConfig(SourceConfig):
    """The keys that no source has are the arguments of the class."""

    model_config = ConfigDict(extra="allow")

    type: FunctionRef

    def open(self, inference: Inference) -> Source:
        kind = self.type.load()
        try:
            made = kind(**self.model_extra or {})
            search = made.search
        except Exception as error:
            raise UsageError(
                f"{kind.__name__} makes no source ({safe_description(error)}); give it a method "
                "search(query, top_k), and its arguments as keys of its table"
            ) from error
        return source_of(search, getattr(made, "fetch", None), self.params)

    def identity(self) -> dict[str, Any]:
        # An argument may be a secret, so only their hash is recorded.
        arguments = json.dumps(self.model_extra, sort_keys=True, default=str)
        own = {
            "type": self.type.identity(),
            "arguments": hashlib.sha256(arguments.encode()).hexdigest(),
        }
        return own | {"timeout": self.timeout, "retries": self.retries}
