"""The names of torch's dtypes."""

from collections.abc import Iterable

DTYPES = (
    "bool",
    *("uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64"),
    *("bfloat16", "float16", "float32", "float64", "complex32", "complex64", "complex128"),
    *("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu"),
    *("float4_e2m1fn_x2", "bcomplex32"),
    *("qint8", "qint32", "quint8", "quint4x2", "quint2x4"),
    *("bits8", "bits16", "bits1x8", "bits2x4", "bits4x2"),
    *(f"uint{bits}" for bits in range(1, 8)),
    *(f"int{bits}" for bits in range(1, 8)),
)
"""In the order in which a scorecard shows them."""

ALIASES = {
    "half": "float16",
    "float": "float32",
    "double": "float64",
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "chalf": "complex32",
    "cfloat": "complex64",
    "cdouble": "complex128",
}
"""The other names that torch itself has for some dtypes."""

_POSITIONS = {name: position for position, name in enumerate(DTYPES)}


def in_order(dtypes: Iterable[str]) -> list[str]:
    """Integers, then floating point and complex numbers, then the rare and the unknown."""
    return sorted(dtypes, key=lambda name: (_POSITIONS.get(name, len(DTYPES)), name))
