"""What shapes a judge's replies, and so belongs in the keys of the store."""

import dis
import functools
import hashlib
import inspect
import json
from collections.abc import Callable
from pathlib import Path
from types import CodeType
from typing import Any
from urllib.parse import urlsplit

from juryrank.collecting.jury import FunctionJudge, HttpJudge, Judge

_CONSTANT = str | int | float | None

canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def digest(value: object) -> int:
    """A 63-bit hash, which SQLite holds as one integer."""
    return int.from_bytes(hashlib.sha256(canonical(value).encode()).digest()[:8]) >> 1


def identity(judge: Judge) -> dict[str, Any]:
    """Everything but the prompt that can change a reply. It is stored, so it holds no secret."""
    if isinstance(judge, FunctionJudge):
        shaping = {"function": judge.name, "code": digest(_behaviour(judge.function))}
    elif isinstance(judge, HttpJudge):
        url = urlsplit(judge.base_url)
        shaping = judge.model_dump(include={"model", "logprobs", "max_tokens"}) | {
            "server": digest([url.hostname, url.port, url.path.rstrip("/")]),
            "extra_body": digest(judge.extra_body),
        }
    else:
        shaping = judge.model_dump(include={"model", "revision", "dtype"})
        if Path(judge.model).is_dir():
            shaping["files"] = digest(_listing(Path(judge.model)))
    return shaping | {"version": judge.version}


def _listing(folder: Path) -> list[tuple[str, int, int]]:
    """Changes when a model is saved over another, without reading gigabytes."""
    found = ((path.name, path.stat()) for path in sorted(folder.iterdir()) if path.is_file())
    return [(name, status.st_size, int(status.st_mtime)) for name, status in found]


def _behaviour(function: Any, callers: tuple[object, ...] = ()) -> list[Any]:
    """A function's code, the strings and numbers that it reads, and its helpers in its module."""
    function = inspect.unwrap(function)
    if isinstance(function, functools.partial):
        given = {str(place): value for place, value in enumerate(function.args)}
        return [_behaviour(function.func), _constants(given | function.keywords)]
    if not inspect.isroutine(function):
        function = function.__call__
    code = getattr(function, "__code__", None)
    if code is None:
        return [function.__qualname__]
    read = _values_read(function)
    helpers = {
        name: _behaviour(value, (*callers, function))
        for name, value in read.items()
        if inspect.isfunction(value)
        and value.__module__ == function.__module__
        and value not in (*callers, function)
    }
    return [_code(code), _constants(read), helpers]


def _values_read(function: Callable[..., Any]) -> dict[str, Any]:
    outside = inspect.getclosurevars(function)
    attributes = getattr(getattr(function, "__self__", None), "__dict__", {})
    defaults = {name: p.default for name, p in inspect.signature(function).parameters.items()}
    # What the function itself assigns, such as a count of its calls, is state and not a setting.
    assigned = {
        step.argval
        for step in dis.get_instructions(function)
        if step.opname in ("STORE_DEREF", "STORE_GLOBAL", "STORE_ATTR")
    }
    read = {**outside.globals, **outside.nonlocals, **attributes, **defaults}
    return {name: value for name, value in read.items() if name not in assigned}


def _code(code: CodeType) -> list[Any]:
    literals = [
        _code(literal)
        if isinstance(literal, CodeType)
        else sorted(map(repr, literal))
        if isinstance(literal, frozenset)
        else repr(literal)
        for literal in code.co_consts
    ]
    return [code.co_code.hex(), code.co_names, code.co_varnames, literals]


def _constants(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if isinstance(value, _CONSTANT)}
