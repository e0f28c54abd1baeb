"""The terms in which a format is stated, and the reading and writing of JSON trees in them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

Condition = tuple[Callable[[Any], Any], str]  # a test of a value, and what it demands
Rules = Iterable[tuple[Any, str]]  # each may assume those before it

POSITIVE: Condition = (lambda a: a > 0, "be positive")
NOT_NEGATIVE: Condition = (lambda a: ~(a < 0), "not be negative")
SORTED: Condition = (lambda a: a.size and all(a[1:] >= a[:-1]), "be sorted")
RISING: Condition = (lambda a: a.size > 1 and all(a[1:] > a[:-1]), "rise")

_NOT_FINITE = ("inf", "-inf", "nan")  # JSON has no such numbers, so they are written as text
_WORDS = {bool: "true or false", int: "a whole number", str: "text", list: "a list"}
_WORDS |= {dict: "an object"}


class Numbers:
    """An array, or with no `shape` one number. A length given as a name must be the same wherever
    a record uses that name. A shape of `...` is left to the record's rules."""

    def __init__(
        self, *shape: Any, must: Condition | None = None, finite: bool = True, whole: bool = False
    ) -> None:
        self.shape, self.must, self.finite, self.whole = shape, must, finite, whole


@dataclass(frozen=True)
class ListOf:
    item: Any


@dataclass(frozen=True)
class MapOf:
    item: Any


@dataclass(frozen=True)
class OrNull:
    kind: Any


@dataclass(frozen=True)
class Optional:
    """A key that is left out at its default."""

    kind: Any
    default: Any = None
    since: int = 1  # the format version that added it


class Added(str):
    """A text that has been allowed only since version 2."""

    since = 2


@dataclass(frozen=True, eq=False)
class Record:
    """An object with exactly these keys. A key's kind is one of this module's, or bool, int or
    str, or a tuple of the texts allowed, or a mapping of records by the text in their key "kind".
    `lengths` gives the named lengths that the record's own arrays do not settle."""

    keys: Mapping[str, Any]
    rules: Callable[[Any], Rules] = lambda _: ()
    lengths: Callable[[Any], dict[str, int]] = lambda _: {}


@dataclass(frozen=True)
class Parsed:
    """A record that has been read and checked. Its keys read as attributes."""

    record: Record
    values: dict[str, Any]

    def __getattr__(self, key: str) -> Any:
        return self.values[key]


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def parse(value: Any, kind: Any, where: str) -> Any:
    """`value` as that `kind`, or a ValueError that says what is wrong at `where`."""
    match kind:
        case Optional(default=None) | OrNull() if value is None:
            return None
        case Optional() | OrNull():
            return parse(value, kind.kind, where)
        case Numbers():
            return _numbers(value, kind, where)
        case ListOf():
            items = enumerate(parse(value, list, where))
            return tuple(parse(item, kind.item, f"{where}[{j}]") for j, item in items)
        case MapOf():
            pairs = parse(value, dict, where).items()
            return {key: parse(item, kind.item, f"{where}[{key!r}]") for key, item in pairs}
        case Record():
            return _record(parse(value, dict, where), kind, where)
        case dict():
            rest = dict(parse(value, dict, where))
            name = parse(rest.pop("kind", None), tuple(kind), f"{where}.kind")
            return _record(rest, kind[name], where)
        case tuple():
            require(value in kind, f"{where} has the unknown value {value!r:.40}")
        case _:
            require(type(value) is kind, f"{where} should be {_WORDS[kind]}")
    return value


def _record(tree: dict[str, Any], record: Record, where: str) -> Parsed:
    prefix, values = where and f"{where}.", {}
    for key in tree:
        require(key in record.keys, f"{prefix + key!r} is not a known field")
    for key, kind in record.keys.items():
        require(key in tree or isinstance(kind, Optional), f"{prefix}{key} is missing")
        values[key] = parse(tree[key], kind, prefix + key) if key in tree else kind.default
    parsed = Parsed(record, values)
    lengths = record.lengths(parsed)
    for key, kind in record.keys.items():
        kind = kind.kind if isinstance(kind, Optional | OrNull) else kind
        if isinstance(kind, Numbers) and values[key] is not None:
            _check_numbers(np.asarray(values[key]), kind, lengths, prefix + key)
    for holds, rule in record.rules(parsed):
        require(np.all(holds), f"in {where or 'the file'}, {rule}")
    return parsed


def _numbers(value: Any, kind: Numbers, where: str) -> Any:
    if kind.whole:
        sound = all(type(cell) is int and cell >= 0 for cell in parse(value, list, where))
        require(sound, f"{where} should hold only whole numbers from 0")
        return np.array(value, np.intp)
    wanted = "a list" if kind.shape else "one number"
    require(isinstance(value, list) == bool(kind.shape), f"{where} should be {wanted}")
    cells = np.array(value, object)
    sound = all(type(cell) in (float, int) or cell in _NOT_FINITE for cell in cells.ravel())
    require(sound, f"{where} should hold only numbers, in rows of equal length")
    if kind.shape:
        return cells.astype(np.float64)
    is_count = type(value) is int and abs(value) < 2**53  # such as the setting n_basis
    return value if is_count else float(value)


def _check_numbers(values: Any, kind: Numbers, lengths: dict[str, int], where: str) -> None:
    if kind.shape != (...,):
        for name, length in zip(kind.shape, values.shape, strict=False):
            if isinstance(name, str):
                lengths.setdefault(name, length)
        shape = tuple(lengths.get(name, name) for name in kind.shape)
        require(values.shape == shape, f"{where} has shape {values.shape}, not {shape}")
    require(not kind.finite or np.isfinite(values).all(), f"{where} is not finite")
    if kind.must:
        require(np.all(kind.must[0](values)), f"{where} must {kind.must[1]}")


def unparse(value: Any, kind: Any, record_of: Callable[[Any, Any], Parsed]) -> Any:
    """`value` in JSON's own types. `record_of(value, kind)` takes an object apart into a record."""
    match kind:
        case _ if value is None:
            return None
        case Optional() | OrNull():
            return unparse(value, kind.kind, record_of)
        case Numbers():
            array = np.asarray(value)
            if np.isfinite(array).all():
                return array.tolist()
            return np.where(np.isfinite(array), array.astype(object), array.astype(str)).tolist()
        case ListOf():
            return [unparse(item, kind.item, record_of) for item in value]
        case MapOf():
            return {key: unparse(item, kind.item, record_of) for key, item in value.items()}
        case dict():
            parsed = value if isinstance(value, Parsed) else record_of(value, kind)
            name = next(name for name, record in kind.items() if record is parsed.record)
            return {"kind": name} | unparse(parsed, parsed.record, record_of)
        case Record():
            values = (value if isinstance(value, Parsed) else record_of(value, kind)).values
            return {
                key: unparse(values[key], each, record_of)
                for key, each in kind.keys.items()
                if not (isinstance(each, Optional) and _is_default(values[key], each.default))
            }
    return value.item() if isinstance(value, np.generic) else value


def _is_default(value: Any, default: Any) -> bool:
    return value is None or (default is not None and value == default)
