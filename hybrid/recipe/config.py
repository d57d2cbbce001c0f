"""Reading TOML files over the default settings."""

import math
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import Field, dataclass, fields, is_dataclass, replace
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from hybrid.corpus.files import unwrapped
from hybrid.errors import HybridError, did_you_mean
from hybrid.recipe.consistency import inconsistencies
from hybrid.settings import NETWORKS, CombinationOptions, Config, NetworkOptions
from hybrid.textfile import read_text

FLAGS = "the command line"
_NAMED = "networks", "combinations"
"""The settings that hold the sections which users name."""
_TYPE_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "quoted text"}


class _BadSettingError(Exception):
    def __init__(self, keys: tuple[str, ...], problem: str) -> None:
        self.keys, self.problem = keys, problem


@dataclass(frozen=True)
class Source:
    """A config file, or settings from elsewhere. Later sources override earlier ones."""

    name: str
    table: dict[str, Any]
    text: str = ""


def _flattened(table: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from ((f"{key}.{inner}", item) for inner, item in _flattened(value))
        else:
            yield key, value


def nested(setting: str, value: Any) -> dict[str, Any]:
    """The table that sets one setting, such as `cnn.layers`."""
    section, dot, rest = setting.partition(".")
    return {section: nested(rest, value) if dot else value}


def _checked(value: Any, hint: Any, field: Field[Any], keys: tuple[str, ...]) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is dict:
        lists = dict(_flattened(value)) if isinstance(value, dict) else {"": []}
        if not all(isinstance(items, list) and items for items in lists.values()):
            raise _BadSettingError(keys, "must be settings with lists, such as cnn.layers = [2, 4]")
        return {setting: tuple(items) for setting, items in lists.items()}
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
    known = {field.name: field for field in fields(defaults) if field.name not in _NAMED}
    changes = {}
    for name, value in table.items():
        keys = (*within, name)
        if name not in known:
            names = [*known, *getattr(defaults, "networks", ())]
            hint = did_you_mean(name, names) or f"; here there are {', '.join(names)}"
            if not within and isinstance(value, dict):
                hint += " (a new network needs an `architecture`, or to be `like` another;"
                hint += " a combination needs `of`)"
            raise _BadSettingError(keys, f"is not a setting{hint}")
        if not is_dataclass(section := getattr(defaults, name)):
            changes[name] = _checked(value, known[name].type, known[name], keys)
        elif isinstance(value, dict):
            changes[name] = _overridden(section, value, keys)
        else:
            raise _BadSettingError(keys, f"is a section; write [{name}] with settings under it")
    return replace(defaults, **changes)


def _with_networks(config: Config, tables: dict[str, dict[str, Any]]) -> Config:
    """A network that is `like` another has that one's final settings, but for its own."""

    def resolved(name: str, heirs: tuple[str, ...]) -> NetworkOptions:
        table = dict(tables.get(name, {}))
        if (parent := table.pop("like", None)) is None:
            return _overridden(NETWORKS.get(name, NetworkOptions()), table, (name,))
        if parent not in names or parent in (name, *heirs):
            others = [other for other in names if other not in (name, *heirs)]
            raise _BadSettingError((name, "like"), f"must be one of {', '.join(others)}")
        return _overridden(resolved(parent, (name, *heirs)), table, (name,))

    names = list(NETWORKS | tables)
    return replace(config, networks={name: resolved(name, ()) for name in names})


def _is_network(name: str, table: Any, known: dict[str, Any]) -> bool:
    if not isinstance(table, dict) or name in Config.__annotations__:
        return False
    return name in known or name in NETWORKS or bool(table.keys() & {"architecture", "like"})


def _is_combination(name: str, table: Any, known: dict[str, CombinationOptions]) -> bool:
    is_free = isinstance(table, dict) and name not in Config.__annotations__
    return is_free and (name in known or "of" in table)


def _build(sources: Sequence[Source]) -> Config:
    config, networks = Config(), dict[str, dict[str, Any]]()
    combinations: dict[str, CombinationOptions] = {}
    for name, table in (item for source in sources for item in source.table.items()):
        if name not in combinations and _is_network(name, table, networks):
            networks[name] = networks.get(name, {}) | table
        elif _is_combination(name, table, combinations):
            earlier = combinations.get(name, CombinationOptions())
            combinations[name] = _overridden(earlier, table, (name,))
        else:
            config = _overridden(config, {name: table})
    config = replace(_with_networks(config, networks), combinations=combinations)
    for keys, problem in inconsistencies(config):
        raise _BadSettingError(keys, problem)
    return config


def _holds(table: Any, keys: tuple[str, ...]) -> bool:
    return not keys or (
        isinstance(table, dict) and keys[0] in table and _holds(table[keys[0]], keys[1:])
    )


def _line_of(text: str, keys: tuple[str, ...]) -> int:
    """tomllib keeps no positions, so this reads ever more lines until the keys are there."""
    lines, read = text.split("\n"), 0
    for count in range(1, len(lines) + 1):
        with suppress(tomllib.TOMLDecodeError):  # within a value of several lines
            if _holds(tomllib.loads("\n".join([*lines[:count], ""])), keys):
                break
            read = count
    return read + 1


def place_of(sources: Sequence[Source], keys: tuple[str, ...]) -> str:
    """The file and line that last set `keys`, or else their section."""
    for own in (keys[:length] for length in range(len(keys), 0, -1)):
        for source in (source for source in reversed(sources) if _holds(source.table, own)):
            return f"{source.name}:{_line_of(source.text, own)}" if source.text else source.name
    return "the config"


def build_config(sources: Sequence[Source]) -> Config:
    try:
        return _build(sources)
    except _BadSettingError as bad:
        place, setting = place_of(sources, bad.keys), ".".join(bad.keys)
        raise HybridError(f'{place}: "{setting}" {bad.problem}') from None


def read_source(path: Path) -> Source:
    if path.exists() and not path.is_file():
        raise HybridError(f"{path}: a config must be a plain file, since every stage reads it")
    try:
        return Source(str(path), tomllib.loads(text := read_text(path)), text)
    except tomllib.TOMLDecodeError as error:
        hint = (
            "TOML wants straight quotes around text, plain spaces, decimal points, and / in paths"
        )
        raise HybridError(f"{path}: {error}; {hint}") from None


def read_config(paths: list[Path]) -> Config:
    return build_config([read_source(path) for path in paths])


def corpus_folder(corpus: Path) -> Path:
    return unwrapped(corpus) if corpus.is_dir() else corpus.parent


def corpus_sources(corpus: Path) -> list[Source]:
    """The corpus's own `recipe.toml`, if it has one."""
    folder = corpus_folder(corpus)
    sources = [read_source(path) for path in folder.glob("recipe.toml") if corpus.exists()]
    if _holds(sources and sources[0].table, keys := ("cluster",)):
        hint = "a corpus may not start jobs; move [cluster] to a file that --config names"
        raise HybridError(f"{place_of(sources, keys)}: {hint}")
    return sources


def corpus_config(corpus: Path, paths: list[Path], flags: dict[str, Any]) -> Config:
    """The defaults, then the corpus's own `recipe.toml`, then `paths`, then the command line."""
    return build_config([*corpus_sources(corpus), *map(read_source, paths), Source(FLAGS, flags)])
