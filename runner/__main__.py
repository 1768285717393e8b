"""`python -m runner` is the `torchgate` command."""

from runner.cli import main

raise SystemExit(main())
