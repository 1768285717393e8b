"""From the names in a JUnit file back to pytest's node ids.

JUnit has no node id. A `<testcase>` has a `name`, and a `classname` in which dots join folders,
file and classes alike: `test.nn.test_pooling.TestPooling`. Where the file ends must be guessed.
"""

import re
from pathlib import Path
from xml.etree import ElementTree

from runner.model.ids import TestId, file_name

_UNITTEST_FIXTURE = re.compile(r"((?:setUp|tearDown)(?:Class|Module)) \(([\w.]+)\)")


def launched_file(path: Path) -> str:
    """The test file that a report's path names, or nothing.

    PyTorch names a report `nn.test_pooling/nn.test_pooling-<16 hex digits>.xml`. Under unittest, it
    is `python-unittest/nn.test_pooling/TEST-<class>.xml`.
    """
    if path.parent.parent.name == "python-unittest":
        return _file_of(path.parent.name)
    match = re.fullmatch(r"(.*test.*)-[0-9a-f]{16}", path.stem)
    return _file_of(match[1]) if match else ""


def id_of_case(case: ElementTree.Element, launched: str) -> TestId:
    """The id of a `<testcase>`. `launched` is the test file that the report is of, if known."""
    name = case.get("name", "").strip()
    classname = case.get("classname", "").strip()
    stated_file = case.get("file", "").strip().replace("\\", "/")

    if fixture := _UNITTEST_FIXTURE.fullmatch(name):  # `setUpClass (test_nn.TestNN)`
        method, module = fixture.groups()
        cls = ""
        if method.endswith("Class"):
            module, _, cls = module.rpartition(".")
        return _joined(launched or _file_of(module), cls, method)

    if not classname and (case.find("error") is not None or case.find("skipped") is not None):
        return TestId(launched or _file_of(name))  # A collection error is named for its module.

    if stated_file and f".{stated_file}" in classname:
        # torchgate's own junit.xml has `SUITE.FILE::CLASS`, and a file's name for its own result.
        cls = classname.partition("::")[2]
        return _joined(*dict.fromkeys((stated_file, cls, name)))

    if stated_file:  # PyTorch rewrites a report, and may take the module out of `classname`.
        module = stated_file.removesuffix(".py").replace("/", ".")
        if module.removeprefix("test.") not in classname:
            classname = f"{module}.{classname}"
    words = classname.removeprefix("test.").split(".")
    length = _words_of_module(words, launched)
    file = launched or file_name("/".join(words[:length]))
    return _joined(file, ".".join(words[length:]), name)


def _words_of_module(words: list[str], launched: str) -> int:
    """How many words of a `classname` are folders and the file. The rest are classes.

    The file is the last word that is the launched file's name, or else the last `test_*`. Failing
    both, there is taken to be one class.
    """
    stem = launched.removesuffix(".py").rpartition("/")[2]
    if stem in words:
        return len(words) - words[::-1].index(stem)
    like_files = [number for number, word in enumerate(words, 1) if word.startswith("test_")]
    return like_files[-1] if like_files else max(1, len(words) - 1)


def _file_of(module: str) -> str:
    return file_name(module.replace(".", "/"))


def _joined(*segments: str) -> TestId:
    return TestId("::".join(filter(None, segments)))
