import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from runner.model.facts import FACT_NAMES, Facts
from runner.model.ids import TestId
from runner.model.selectors import Expect
from runner.table import loader
from runner.table.loader import TableFile, Vocabulary, load_table, table_files
from tests.support import CPU, GFX942, ROOT, entries, table_of, write

CLEAN = """\
version: 1
entries:
  - reason: caf\u00e9
    expect: skip
    when: {platform: rocm, torch: "2.10"}
    tests:
      - nn/test_a.py::TestA::test_x
"""


def meaning(table):
    return [(rule.selector, rule.entry.fields) for rule in table.rules]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        CLEAN.replace("\n", "\r\n").encode(),
        *(
            CLEAN.replace(*change).encode()
            for change in [
                ("skip", "Skip"),
                ("rocm", "ROCm"),
                ("nn/", "test/nn/"),
                ("nn/", ".\\test\\nn\\"),
                (".py", ""),
                ("::TestA::test_x", " ::TestA ::test_x  "),
                ('"2.10"', "2.10"),
                ("tests:\n      -", "tests:"),
                ("version", "---\nversion"),
            ]
        ),
    ],
)
def test_a_table_as_people_save_it(tmp_path, saved):
    (tmp_path / "table.yml").write_bytes(saved)
    write(tmp_path / "empty.yaml", "")
    write(tmp_path / "sub/comments.yaml", "# nothing yet\n")
    write(tmp_path / "suites.yaml", "not: a table")
    assert meaning(load_table(table_files(tmp_path))) == meaning(table_of(CLEAN))


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("    expect", "\texpect", 4, "tabs"),
        ("nn/test_a.py", "*", 7, "starts with * must be in quotes"),
        ('"2.10"', ">=2.10", 5, "range must be in quotes"),
        ("caf\u00e9", "RuntimeError: boom", 3, "holds ': ' must be in quotes"),
        ("expect:", "expects:", 4, "did you mean 'expect'?"),
        ("skip", "xfail", 4, "did you mean 'fail'?"),
        ("rocm", "rcom", 5, "did you mean 'rocm'?"),
        ("platform: rocm", "os: linx", 5, "did you mean 'linux'?"),
        ("platform: rocm", "suite: inductr", 5, "did you mean 'inductor'?"),
        ("platform: rocm", "gpu: a", 5, "unknown fact 'gpu'"),
        ('"2.10"', "latest", 5, "is not a range"),
        ("expect: skip", "reason: again", 4, "duplicate key 'reason', first on line 3"),
        ("expect: skip", "error: boom", 4, "use 'expect: fail'"),
        ("expect: skip", "added: 1/2/26", 4, "YYYY-MM-DD"),
        ("version: 1", "version: 2", 1, "upgrade"),
        ("version: 1\n", "", 1, "add 'version: 1'"),
        ("reason: caf\u00e9", "owner: me", 3, "no reason"),
        ("nn/test_a.py::", "", 7, "does not start with a file"),
        ("test_x", "test_{Device}", 7, "unknown placeholder"),
        ("test_x", "test_x\n        b.py::test_y", 7, "its own '- ' line"),
        ("caf\u00e9", "a\x00", 3, "control characters"),
        ("caf\u00e9", "[" * 100_000, 3, "nested over 20 deep"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_each_error_has_its_line_and_remedy(old, new, line, message):
    [problem] = TableFile(
        Path("t.yaml"), CLEAN.replace(old, new), Vocabulary(["inductor"], {})
    ).document.problems
    assert problem.line == line
    assert message in problem.message


def test_an_alias_bomb_is_refused():
    levels = "".join(f"k{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 12))
    [problem] = TableFile(Path("t.yaml"), f"k0: &a0 x\n{levels}").document.problems
    assert "aliases repeat over" in problem.message


def test_aliases_and_merge_keys_work():
    text = """
        version: 1
        entries:
          - &first {reason: why, when: &amd {platform: rocm}, tests: a.py}
          - {<<: *first, tests: b.py}
          - {reason: other, unless: *amd, tests: c.py}
    """
    assert [str(rule.selector) for rule in table_of(text).under(GFX942).rules] == ["a.py", "b.py"]


@pytest.mark.parametrize(
    ("condition", "torch", "holds"),
    [
        ("when: {torch: 2.10}", "2.10.1", True),
        ("when: {torch: 2.10}", "2.1.0", False),
        ("when: {torch: '>=2.13'}", "2.13.0a0+rocm7.14", True),
        ("when: {torch: '<2.13'}", "2.13.0a0+rocm7.14", False),
        ("when: {torch: '<=2.12'}", "2.12.1", True),
        ("when: {torch: ['>=2.9,<2.11', 2.13]}", "2.12.0", False),
        ("when: {arch: [gfx90a, 'gfx94*'], devices: '>=2'}", "2", True),
        ("when: {arch: 'gfx94*', os: windows}", "2", False),
        ("unless: {arch: 'gfx94*', os: windows}", "2", True),
        ("unless: {arch: 'gfx94*', os: linux}", "2", False),
    ],
)
def test_conditions(condition, torch, holds):
    table = table_of(entries(f"{condition}, tests: a.py"))
    assert table.under(GFX942.updated({"torch": torch})).skips(TestId("a.py")) is holds


@pytest.mark.parametrize("key", ["when", "unless"])
def test_an_entry_that_tests_an_unknown_fact_does_not_apply_and_says_so(key):
    table = table_of(entries(f"{key}: {{runtime: 7}}, tests: a.py"))
    assert not table.under(CPU).skips(TestId("a.py"))
    [remark] = table.under(CPU).remarks()
    assert "'runtime' is not known" in remark
    assert table.under(Facts()).rules == []


def test_the_schema_is_in_step_with_the_loader():
    schema = json.loads((ROOT / "runner/table/schema.json").read_text())
    entry, condition = (schema["$defs"][name]["properties"] for name in ("entry", "condition"))
    assert set(schema["properties"]) == {"version", *loader.FILE_KEYS}
    assert set(entry) == set(loader.ENTRY_KEYS)
    assert tuple(condition) == FACT_NAMES
    assert entry["expect"]["enum"] == [expect.value for expect in Expect]
    for path in table_files(ROOT / "skiplists"):
        jsonschema.validate(yaml.load(path.read_text(), yaml.BaseLoader), schema)
    for old, new in [("reason", "owner"), ("expect: skip", "error: x"), ("version: 1", "when: {}")]:
        assert TableFile(Path("t.yaml"), CLEAN.replace(old, new)).document.problems
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(yaml.safe_load(CLEAN.replace(old, new)), schema)


def test_the_rocm_table():
    table = load_table([ROOT / "skiplists/rocm.yaml"])
    rocm = table.under(GFX942)
    assert len(rocm.rules) == len({rule.selector.name for rule in rocm.rules}) == 172
    assert rocm.winners(TestId("test_multiprocessing.py::TestMultiprocessing::test_fs"))
    assert not rocm.winners(
        TestId("distributed/fsdp/test_fsdp_core.py::TestHooksCUDA::test_fsdp_hooks")
    )
    assert not rocm.winners(TestId("test_view_ops.py::TestViewOpsCUDA::test_view_ops"))
    assert table.under(CPU).rules == table.under(GFX942.updated({"torch": "2.11"})).rules == []


@pytest.mark.parametrize(
    "condition", ["platform: vpu", "platform: gcu", "platform: supa", "backend: vccl"]
)
def test_another_vendors_name_is_no_misspelling(condition):
    assert table_of(entries(f"when: {{{condition}}}, tests: a.py")).rules
