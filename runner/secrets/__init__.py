"""Finding secrets, and masking them in text, in stored runs and in a launch's files.

Start with `text.Secrets`. `patterns` and `shortened` say how a secret is found. `runs` and `files`
apply it to stored runs and to growing logs.

Masking must never change a result, and three rules see to that:

- Text is masked only after it has been parsed.
- A value that is public, such as a part of a test file's path, is no secret.
- The phrases by which the table matches a test or an error are kept wherever they occur. So the
  table matches the masked text as it matched the raw text.

The plugin imports `text` inside the test processes. So `text`, `patterns` and `shortened` must run
on Python 3.9, and use only the standard library.
"""
