"""Reading TOML files over the default settings."""

import math
import re
import tomllib
from dataclasses import Field, fields, is_dataclass, replace
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from hybrid.errors import HybridError, did_you_mean
from hybrid.settings import Config
from hybrid.textfile import read_text

_TYPE_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "quoted text"}


class _BadSettingError(Exception):
    def __init__(self, keys: tuple[str, ...], problem: str) -> None:
        self.keys, self.problem = keys, problem


def _checked(value: Any, hint: Any, field: Field[Any], keys: tuple[str, ...]) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return _checked(value, arguments[0], field, keys)
    if origin is tuple:
        items = value if isinstance(value, list) else [value]
        if not items:
            raise _BadSettingError(keys, "must not be empty")
        return tuple(_checked(item, arguments[0], field, keys) for item in items)
    if origin is Literal:
        if value not in arguments:
            raise _BadSettingError(keys, f"must be one of {', '.join(arguments)}, not {value!r}")
        return value
    if hint is float and type(value) is int:
        value = float(value)
    if type(value) is not hint:
        raise _BadSettingError(keys, f"must be {_TYPE_NAMES[hint]}, not {value!r}")
    if "range" in field.metadata:
        low, high = field.metadata["range"]
        if not low <= value <= high:
            limits = f"at least {low:g}" if math.isinf(high) else f"from {low:g} to {high:g}"
            raise _BadSettingError(keys, f"must be {limits}, not {value}")
    return value


def _overridden(defaults: Any, table: dict[str, Any], within: tuple[str, ...] = ()) -> Any:
    known, changes = {field.name: field for field in fields(defaults)}, {}
    for name, value in table.items():
        keys = (*within, name)
        if name not in known:
            hint = did_you_mean(name, known) or f"; here there are {', '.join(known)}"
            raise _BadSettingError(keys, f"is not a setting{hint}")
        if not is_dataclass(section := getattr(defaults, name)):
            changes[name] = _checked(value, known[name].type, known[name], keys)
        elif isinstance(value, dict):
            changes[name] = _overridden(section, value, keys)
        else:
            raise _BadSettingError(keys, f"is a section; write [{name}] with settings under it")
    return replace(defaults, **changes)


def _line_of(text: str, keys: tuple[str, ...]) -> int:
    """tomllib keeps no positions, so this finds each key in turn, outside comments."""
    text, position = re.sub("#.*", "", text), 0
    for key in keys:
        if found := re.compile(rf"""(?<![\w-]){re.escape(key)}["']?\s*[]=.]""").search(
            text, position
        ):
            position = found.start()
    return text.count("\n", 0, position) + 1


def read_config(paths: list[Path]) -> Config:
    """Later files override earlier ones."""
    config = Config()
    for path in paths:
        if path.exists() and not path.is_file():
            raise HybridError(f"{path}: a config must be a plain file, since every stage reads it")
        text = read_text(path)
        try:
            config = _overridden(config, tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise HybridError(f"{path}: {error}") from None
        except _BadSettingError as bad:
            where = f"{path}:{_line_of(text, bad.keys)}"
            raise HybridError(f'{where}: "{".".join(bad.keys)}" {bad.problem}') from None
    return config


def corpus_config(corpus: Path, paths: list[Path], flags: dict[str, Any]) -> Config:
    """The defaults, then the corpus's own `recipe.toml`, then `paths`, then the command line."""
    folder = corpus.parent if corpus.is_file() else corpus
    try:
        return _overridden(read_config([*folder.glob("recipe.toml"), *paths]), flags)
    except _BadSettingError as bad:
        raise HybridError(f'"{bad.keys[-1]}" {bad.problem}') from None
