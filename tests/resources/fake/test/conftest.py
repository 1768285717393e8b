import sys

import pytest


def pytest_addoption(parser):
    parser.addoption("--use-main-module", action="store_true")
    parser.addoption("--junit-xml-reruns", dest="xmlpath_reruns")


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    config.option.xmlpath = config.option.xmlpath_reruns


def pytest_pycollect_makemodule(module_path, parent):
    module = pytest.Module.from_parent(parent, path=module_path)
    if parent.config.option.use_main_module:
        module._getobj = lambda: sys.modules["__main__"]
    return module
