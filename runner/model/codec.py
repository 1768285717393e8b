"""JSON for records, with test ids as plain strings."""

from types import UnionType
from typing import Any, TypeVar

import msgspec

_T = TypeVar("_T")
ENCODER = msgspec.json.Encoder(enc_hook=str.__str__)


def decoder(kind: type[_T] | UnionType) -> "msgspec.json.Decoder[_T]":
    """A decoder that also validates what it reads."""
    return msgspec.json.Decoder(kind, dec_hook=_as_test_id)


def _as_test_id(id_type: type, value: Any) -> object:
    return id_type(value + "")  # For anything but text, the `+` raises a TypeError.
