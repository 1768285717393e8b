"""The names of kernels, as people give them to `--kernel`."""

import difflib
import re
from collections.abc import Collection, Iterable

from runner.support.errors import UserError

# As in `cumsum`, `aten::cumsum.out`, or Python's `torch.ops.aten.cumsum.default`.
_SPELLINGS = (
    re.compile(r"(?:torch\.ops\.|(?=aten\.))(?P<namespace>\w+)\.(?P<name>\w+)(?:\.\w+)?"),
    re.compile(r"(?!torch\.)(?:(?P<namespace>\w+)::)?(?P<name>\w+)(?:\.\w+)?"),
)


def parse_kernel(text: str) -> str:
    """The name without its overload. The observer does not tell overloads apart."""
    for spelling in _SPELLINGS:
        if match := spelling.fullmatch(text):
            return "::".join(filter(None, match.groups()))
    raise ValueError(
        f"'{text}' is not a kernel's name; write it as the dispatcher does, like cumsum, "
        "aten::cumsum or mylib::gemm, and give several as a list"
    )


def is_form_of(kernel: str, given: str) -> bool:
    """Whether a recorded kernel is the given one, or its in-place or `_foreach_` form.

    A name with no namespace stands for that name in any.
    """
    namespace, _, name = kernel.partition("::")
    given_namespace, _, given_name = given.rpartition("::")
    if given_namespace not in ("", namespace):
        return False
    wanted = _out_of_place(given_name)
    return _out_of_place(name) in (wanted, f"_foreach_{wanted}")


def _out_of_place(name: str) -> str:
    """`add` for `add_`, and `__and__` for `__iand__`."""
    if name.startswith("__"):
        return re.sub(r"^__i", "__", name)
    return name.removesuffix("_")


def forms_among(kernels: Iterable[str], given: Collection[str]) -> set[str]:
    return {kernel for kernel in kernels if any(is_form_of(kernel, name) for name in given)}


def require_called(given: Iterable[str], called: Collection[str]) -> None:
    """Refuse a name that no test calls. It would narrow a run to nothing."""
    complaints = []
    for name in given:
        if not forms_among(called, [name]):
            remedy = "give the dispatcher's name for it, or record the tests that call it"
            if meant := _nearest(name, called):
                remedy = f"did you mean {' or '.join(meant)}?"
            complaints.append(f"--kernel {name}: no test in the record calls it; {remedy}")
    if complaints:
        raise UserError("\n".join(complaints))


def _nearest(given: str, called: Collection[str]) -> list[str]:
    by_name = {kernel.partition("::")[2]: kernel for kernel in sorted(called)}
    names = difflib.get_close_matches(given.rpartition("::")[2][:200], by_name)
    return [by_name[name] for name in names]
