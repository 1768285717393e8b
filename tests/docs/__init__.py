"""The manual's examples, run as a reader would run them. `pages` says how to write one."""
