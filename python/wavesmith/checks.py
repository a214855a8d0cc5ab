"""Reading a TOML table's values, with a FileError for any of the wrong kind."""

from typing import Any, TypeVar

from .errors import FileError

_KINDS = {
    str: "a string",
    int: "a whole number",
    bool: "true or false",
    list: "a list",
    dict: "a table",
}

T = TypeVar("T")
Table = dict[str, Any]


def checked(value: object, kind: type[T], what: str) -> T:
    if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
        raise FileError(f"{what} is missing" if value is None else f"{what} must be {_KINDS[kind]}")
    return value


def get(table: Table, key: str, kind: type[T], default: T | None = None) -> T:
    return checked(table.get(key, default), kind, f"'{key}'")


def items(table: Table, key: str, kind: type[T]) -> list[T]:
    """Of a list that may be absent."""
    return [checked(item, kind, f"an item of '{key}'") for item in get(table, key, list, [])]


def whole(value: object, least: int, most: int, what: str) -> int:
    number = checked(value, int, what)
    if not least <= number <= most:
        raise FileError(f"{what} must be from {least} to {most}")
    return number


def allow_only(table: Table, keys: set[str], where: str) -> None:
    if unknown := sorted(table.keys() - keys):
        raise FileError(f"unknown key '{unknown[0]}' in {where}")
