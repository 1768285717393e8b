"""Plumbing that knows nothing of PyTorch. Each module stands alone, so start with any.

- `errors`: exit statuses, and `UserError`.
- `arguments`: command-line options from the fields of a dataclass.
- `console`, `text`: printing, and the words for numbers and times.
- `files`: reading and writing them safely. `document` reads YAML strictly, from a `yaml_tree`.
- `processes`, `stop`: child processes, and ending a run early.
- `shell`, `program`: command lines for a person to paste.
- `system`: what differs between operating systems.
"""
