#!/usr/bin/env bash
# Tells `git bisect run` whether one test of a stored run works at the commit that is checked out.
#
#     cd ~/pytorch
#     git bisect start BAD GOOD
#     git bisect run /path/to/bisect.sh PROJECT RUN TEST [OPTIONS FOR `torchgate repro`...]
#
# PROJECT is the folder that holds your skiplists, and RUN is a run folder under it. Set BUILD to
# the command that builds and installs the checkout.
set -u
checkout=$PWD project=$1
shift

# To git, status 125 means that this commit cannot tell, and that it should try one nearby.
bash -c "${BUILD:-git submodule update --init --recursive && pip install --no-build-isolation -e .}" || exit 125

# The test is judged by your suites alone. Under a `fail` entry, a good commit would be an XPASS.
cd "$project" || exit 255
table=$(mktemp -d .bisect-XXXXXX) || exit 255
trap 'rm -r "$table"' EXIT
if [ -f skiplists/suites.yaml ]; then cp skiplists/suites.yaml "$table"; fi

torchgate repro "$@" --pytorch "$checkout" --skiplists "$table"
case $? in
    0) exit 0 ;;
    1) exit 1 ;;
    *) exit 125 ;; # torch does not import, or the test is absent or skipped
esac
