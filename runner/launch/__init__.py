"""One supervised process, from its command line to the record of how it ended.

Start with `launcher`, which runs a batch. While the command runs:

- The `supervisor` follows it. It ends a hang (`timeouts`, `stacks`), has the device checked
  (`health`), and removes what is no longer needed (`leftovers`, `idle_pool`).
- The `publisher` copies its files from the `private_folder` to the run folder, without secrets.

`setup_check`, `sharing_check` and `exclusions` ask their questions once, before the first launch.
"""
