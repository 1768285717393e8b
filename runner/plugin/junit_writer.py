"""Making PyTorch's JUnit writer work with pytest 9.2."""

from __future__ import annotations

import functools
from typing import Any

import pytest


def mend_junit_writer(config: pytest.Config) -> None:
    """PyTorch's `LogXMLReruns` (all versions) files each test under its id as a string. From 9.2
    pytest looks it up by a `NodeId`, and raises KeyError after every test."""
    for writer in config.pluginmanager.get_plugins():
        if type(writer).__name__ == "LogXMLReruns":
            vars(writer)["finalize"] = functools.partial(_finalize, writer)


def _finalize(writer: Any, report: pytest.TestReport) -> None:
    node = getattr(report, "node", None)
    if hasattr(report, "id") and (report.nodeid, node) in writer.node_reporters:
        writer.node_reporters[report.id, node] = writer.node_reporters.pop((report.nodeid, node))
    type(writer).finalize(writer, report)
