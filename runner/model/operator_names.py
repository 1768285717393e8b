"""The names of operators and dtypes, as people write them in an entry or an option."""

import difflib
import re
from collections.abc import Collection, Iterable

from runner.model.dtypes import ALIASES, DTYPES, in_order
from runner.model.selectors import OpFilter, glob
from runner.support.errors import closest

_OPERATOR = re.compile(r"[\w.*-]+")
_ABBREVIATION = re.compile(r"^(b?)(?:fp?)(?=\d)")


def op_filter(ops: Iterable[str] = (), dtypes: Iterable[str] = ()) -> OpFilter:
    """A filter that is equal to any other with the same names."""
    return OpFilter(tuple(sorted(set(ops))), tuple(in_order(set(dtypes))))


def forms_of(op: str) -> list[str]:
    """Patterns for an operator with its variants, its Python references and its `_foreach_` form.

    A change to one kernel reaches them all, so `--op` takes them all. An entry's `ops` is exact.
    """
    return [op, f"{op}.*", f"_refs.{op}", f"_refs.{op}.*", f"_foreach_{op}"]


def is_spellable(op: str) -> bool:
    """Whether an entry can name this operator, and no other with it."""
    return bool(_OPERATOR.fullmatch(op)) and "*" not in op


def parse_op(text: str) -> str:
    """Which operators exist is known only from a run, so this checks just the form of the name."""
    if not _OPERATOR.fullmatch(text):
        raise ValueError(
            f"'{text}' is not an operator's name; write it as PyTorch's OpInfo does, like erf or "
            "nn.functional.conv2d, and give several as a list"
        )
    return text


def parse_dtype(text: str) -> str:
    """`float16` for `float16`, `torch.float16` or `half`."""
    name = text.lower().removeprefix("torch.")
    name = ALIASES.get(name, name)
    if any(glob(name, dtype) for dtype in DTYPES):
        return name
    meant = closest(_ABBREVIATION.sub(r"\1float", name), [*DTYPES, *ALIASES], cutoff=0) or ""
    raise ValueError(f"unknown dtype '{text}'; did you mean '{ALIASES.get(meant, meant)}'?")


def nearest(name: str, known: Collection[str]) -> list[str]:
    """The few operators or dtypes that are most likely meant by a name that matches none."""
    name = re.sub(r"^(torch\.|aten\.)+", "", name)[:200]
    # `conv2d` for `nn.functional.conv2d`, and `div` for its variants such as `div.floor_rounding`
    longer = sorted((other for other in known if f".{name}." in f".{other}."), key=len)
    return list(dict.fromkeys([*longer, *difflib.get_close_matches(name, known)]))[:4]
