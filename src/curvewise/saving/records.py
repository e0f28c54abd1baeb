"""Turns a fit's records into JSON's types and back, guided by their fields' annotations.

A record's public fields are its keys in the file, so renaming one changes the format. Those that
are keyword-only belong to options, and are left out at their defaults.
"""

import math
from dataclasses import fields, is_dataclass, replace
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np

from curvewise._base import Array, Indices, InputError
from curvewise.inference.posterior import GaussianPosterior, Posterior
from curvewise.inference.sampled import SampledPosterior
from curvewise.inference.surfaces.posterior import SurfacePosterior
from curvewise.saving.checks import check, require
from curvewise.terms.sets import Features, Functions, Terms
from curvewise.terms.shapes import SHAPES

_POSTERIORS: dict[str, type] = {
    "gaussian": GaussianPosterior,
    "sampled": SampledPosterior,
    "surface": SurfacePosterior,
}
_KINDS = {kind: name for name, kind in _POSTERIORS.items()}
_SHAPE_NAMES = [shape.__name__ for shape in SHAPES]
_NOT_FINITE = ("inf", "-inf", "nan")  # JSON has no such numbers, so they are written as text
_WORDS = {bool: "true or false", int: "a whole number", str: "text", list: "a list"}
_WORDS |= {dict: "an object"}


def encode(value: Any) -> Any:
    match value:
        case Functions():
            raise InputError(
                "A fit on your own Basis functions cannot be saved, since a saved fit holds no "
                "code. Keep its weights and covariance instead, or fit with another method."
            )
        case np.ndarray() if np.isfinite(value).all():
            return value.tolist()
        case np.ndarray() | np.generic():
            return encode(value.tolist())
        case list() | tuple():
            return [encode(item) for item in value]
        case dict():
            return {key: encode(item) for key, item in value.items()}
        case float() if not math.isfinite(value):
            return str(value)
    return _encode_record(value) if is_dataclass(value) else value


def decode(value: Any, kind: Any, where: str) -> Any:
    """`value` as the type `kind`, or a ValueError that says what is wrong at `where`."""
    origin, parts = get_origin(kind), get_args(kind)
    if kind in (Array, Indices):
        return (_numbers if kind == Array else _indices)(decode(value, list, where), where)
    if kind is float:
        require(not isinstance(value, list), f"{where} should be one number")
        is_count = type(value) is int and abs(value) < 2**53  # such as the setting n_basis
        return value if is_count else float(_numbers(value, where))
    if kind is Posterior:
        rest = dict(decode(value, dict, where))
        name = _choice(rest.pop("kind", None), list(_POSTERIORS), f"{where}.kind")
        return decode(rest, _POSTERIORS[name], where)
    if kind is Features or is_dataclass(kind):
        return _decode_record(value, Terms if kind is Features else kind, where)
    if origin in (UnionType, Union):  # X | None
        return None if value is None else decode(value, parts[0], where)
    if origin is Literal:
        return _choice(value, list(parts), where)
    if origin is tuple:
        items = enumerate(decode(value, list, where))
        return tuple(decode(item, parts[0], f"{where}[{j}]") for j, item in items)
    if origin is dict:
        pairs = decode(value, dict, where).items()
        return {key: decode(item, parts[1], f"{where}[{key!r}]") for key, item in pairs}
    require(type(value) is kind, f"{where} should be {_WORDS[kind]}")
    return value


def _saved_fields(record: Any) -> dict[str, Any]:
    return {field.name: field.type for field in fields(record) if not field.name.startswith("_")}


def _encode_record(record: Any) -> dict[str, Any]:
    tree = {"kind": _KINDS[type(record)]} if type(record) in _KINDS else {}
    values = {name: getattr(record, name) for name in _saved_fields(record)}
    for field in fields(record):  # an option that was not used takes no room
        if field.kw_only and field.name in values and values[field.name] is field.default:
            del values[field.name]
    if isinstance(record, Terms):
        values["shapes"] = [_SHAPE_NAMES[place] for place in record.shapes]
    return tree | encode(values)


def _decode_record(value: Any, kind: Any, where: str) -> Any:
    tree, kinds = decode(value, dict, where), _saved_fields(kind)
    prefix = f"{where}." if where else ""
    optional = {field.name for field in fields(kind) if field.kw_only}
    for name in kinds:
        require(name in tree or name in optional, f"{prefix}{name} is missing")
    for name in tree:
        require(name in kinds, f"{prefix + name!r} is not a known field")
    if kind is Terms:
        tree = tree | {"shapes": _shape_places(tree["shapes"], f"{prefix}shapes")}
    record = kind(**{name: decode(tree[name], kinds[name], prefix + name) for name in tree})
    check(record, where)
    if kind is GaussianPosterior:  # the order in memory that LAPACK gave, so sums round alike
        return replace(record, root=np.asfortranarray(record.root))
    return record


def _shape_places(names: Any, where: str) -> list[int]:
    return [
        _SHAPE_NAMES.index(_choice(name, _SHAPE_NAMES, where))
        for name in decode(names, list, where)
    ]


def _choice(value: Any, choices: list[str], where: str) -> str:
    require(value in choices, f"{where} has the unknown value {value!r:.40}")
    return value


def _numbers(value: Any, where: str) -> Array:
    cells = np.array(value, dtype=object)
    sound = all(type(cell) in (float, int) or cell in _NOT_FINITE for cell in cells.ravel())
    require(sound, f"{where} should hold only numbers, in rows of equal length")
    return cells.astype(np.float64)


def _indices(values: list[Any], where: str) -> Indices:
    sound = all(type(value) is int and value >= 0 for value in values)
    require(sound, f"{where} should hold only whole numbers from 0")
    return np.array(values, dtype=np.intp)
