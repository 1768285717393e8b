"""PyTorch (all versions) gives pytest a test's id as a string. From 9.2 pytest wants a `NodeId`."""

from __future__ import annotations

import functools
from typing import Any

import pytest


def accept_string_ids(config: pytest.Config) -> None:
    """Convert the ids where PyTorch passes them: in its JUnit writer, and in its list of tests for
    `--subprocess`."""
    if not hasattr(pytest.Item, "id"):
        return
    vars(config)["cwd_relative_nodeid"] = functools.partial(_relative_id, config)
    for writer in config.pluginmanager.get_plugins():
        if type(writer).__name__ == "LogXMLReruns":
            vars(writer)["finalize"] = functools.partial(_finalize, writer)


def _relative_id(config: pytest.Config, node_id: Any) -> object:
    from _pytest.nodeid import NodeId

    if isinstance(node_id, str):
        return str(pytest.Config.cwd_relative_nodeid(config, NodeId.parse(node_id)))
    return pytest.Config.cwd_relative_nodeid(config, node_id)


def _finalize(writer: Any, report: pytest.TestReport) -> None:
    node = getattr(report, "node", None)
    if (report.nodeid, node) in writer.node_reporters:
        writer.node_reporters[report.id, node] = writer.node_reporters.pop((report.nodeid, node))
    type(writer).finalize(writer, report)
