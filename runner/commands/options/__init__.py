"""The options that several commands share.

`single` has options that a command takes one by one. Each other module has a group of options, as a
base class for a command's own options, together with the methods that act on those options.
"""
