#!/usr/bin/env bash
# Keeps the table in step with the GitHub issues that have the label `skipped`.
#
#     tracker.sh OWNER/REPO
#
# Run it each night after `torchgate history add`, and commit what it changes.
set -euo pipefail
repo=$1 issues=https://github.com/$1/issues

# Close each issue whose tests all pass again. Issues of other repositories are left alone.
torchgate prune --history history.db | sed -n "s|^No failing test is left for $issues/||p" |
    while read -r number; do
        gh issue close "$number" --repo "$repo" --comment "Its tests pass again."
    done

# Mirror the open issues. The limit must exceed their number, or the rest would count as closed.
gh issue list --repo "$repo" --label skipped --limit 10000 --json number,title,body >issues.json
torchgate import issues.json --issue "$issues/{number}" --into skiplists/issues.yaml --replace --write
