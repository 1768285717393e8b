"""The part of torchgate that runs inside PyTorch's test processes.

It is copied, as the package `torchgate_plugin`, into a folder of its own on the tests' path. So it
uses relative imports, the standard library and pytest only, and runs on Python 3.9.
"""

PACKAGE = "torchgate_plugin"
OPTION = "--torchgate-config"
LISTING_OPTION = "--torchgate-listing"
