"""Python functions that a configuration names, as `module:function`."""

from __future__ import annotations

import ast
import hashlib
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from pydantic import PlainValidator, ValidationInfo

from evigate.errors import UsageError, suggest
from evigate.support.redaction import safe_description


@dataclass(frozen=True)
class Function:
    """Naming one runs no code. Only `load` does."""

    target: str | Callable[..., Any]
    folder: Path

    def load(self) -> Callable[..., Any]:
        if not isinstance(self.target, str):
            return self.target
        module_name, _, name = self.target.partition(":")
        try:
            module = self._import(module_name)
        except Exception as error:
            raise UsageError(
                f"cannot import {module_name} for {self.target!r} ({safe_description(error)}); "
                f"put a working {module_name}.py in {self.folder}"
            ) from error
        function: Callable[..., Any] | None = getattr(module, name, None)
        if not callable(function):
            known = (key for key, value in vars(module).items() if inspect.isfunction(value))
            raise UsageError(f"{module_name} has no function {name!r}; {suggest(name, known)}")
        return function

    @property
    def is_own(self) -> bool:
        """As against the name of a provider's model, which is written the same way."""
        module = self.target.partition(":")[0] if isinstance(self.target, str) else "."
        return "." in module or self._file(module) is not None

    def identity(self) -> str:
        """A hash of the code. Of the whole module, since its helpers shape behaviour too."""
        if isinstance(self.target, str):
            file = self._file(self.target.partition(":")[0])
            name, code = (
                self.target,
                file.read_bytes() if file else _source(self.load(), whole=True),
            )
        else:
            name = getattr(self.target, "__qualname__", type(self.target).__qualname__)
            code = _source(self.target, whole=False)
        try:
            code = ast.unparse(ast.parse(code)).encode()  # without comments and layout
        except (SyntaxError, ValueError):
            code = code.strip()
        return f"{name} sha256:{hashlib.sha256(code).hexdigest()}"

    def _file(self, module_name: str) -> Path | None:
        stem = self.folder.joinpath(*module_name.split("."))
        return next(filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py")), None)

    def _import(self, name: str) -> ModuleType:
        if (file := self._file(name)) is None:
            return importlib.import_module(name)
        loaded = getattr(sys.modules.get(name), "__file__", None)
        if loaded and Path(loaded).resolve() == file.resolve():
            return sys.modules[name]
        # Two configurations may each have a tools.py, and either may have been edited since.
        code = file.read_bytes()
        alias = f"{name}_{hashlib.sha256(bytes(file) + code).hexdigest()[:12]}".replace(".", "_")
        if alias not in sys.modules:
            spec = importlib.util.spec_from_file_location(alias, file)
            assert spec is not None
            sys.modules[alias] = module = importlib.util.module_from_spec(spec)
            sys.path.insert(0, str(self.folder))
            try:
                exec(compile(code, file, "exec", dont_inherit=True), vars(module))
            except BaseException:
                del sys.modules[alias]
                raise
            finally:
                sys.path.remove(str(self.folder))
        return sys.modules[alias]


def _source(function: Callable[..., Any], *, whole: bool) -> bytes:
    named = function if inspect.isroutine(function) else getattr(function, "func", type(function))
    try:
        return inspect.getsource((whole and inspect.getmodule(named)) or named).encode()
    except (OSError, TypeError):  # typed at a prompt, or built in
        return getattr(getattr(named, "__code__", None), "co_code", b"").hex().encode()


def _function(value: object, info: ValidationInfo) -> Function:
    if isinstance(value, Function):
        return value
    if not (callable(value) or (isinstance(value, str) and all(value.partition(":")))):
        raise ValueError(f"{value!r} names no function; write it like 'tools:search'")
    return Function(value, Path(info.context or ".").absolute())


FunctionRef = Annotated[Function, PlainValidator(_function)]
