"""The part of torchgate that runs inside PyTorch's test processes.

Start with `hooks`, the pytest plugin. It chooses the tests (`selection`), and writes the `journal`
of how each one ends. `failures`, `ranks` and `devices` add the failures that pytest would miss.
`config` is what torchgate tells it, and `board` is where the processes that share a file meet.

`startup` runs earlier, as each Python process of a launch starts. It gives the process its own
`scratch` folder, and may have it start `warm`.

The folder is copied, as the package `torchgate_plugin`, to a place of its own on the tests' path.
So it uses relative imports, the standard library and pytest only, and runs on Python 3.9.
"""

PACKAGE = "torchgate_plugin"
OPTION = "--torchgate-config"
LISTING_OPTION = "--torchgate-listing"
