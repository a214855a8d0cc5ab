#!/usr/bin/env bash
# usage: tutorial.sh PACKAGES      Runs the `sh` blocks of the installed tutorial, in one shell.
# shellcheck source=tests/install/unpack.sh
source "$(dirname "$0")/unpack.sh"

# shellcheck disable=SC2016 # the backticks are Markdown's
sed -n '/^```sh$/,/^```$/{/^```/!p}' "$prefix/share/doc/wavesmith/docs/writing-a-pass.md" >../steps
grep -q new-pass ../steps || fail "the tutorial's commands were not found"
bash -euxo pipefail ../steps
