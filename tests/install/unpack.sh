# shellcheck shell=bash
# Sourced with the folder of the packages as $1. Unpacks the tarball outside the checkout, as
# $prefix, puts it on the PATH and goes to an empty folder.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
prefix="$scratch/an install"
mkdir "$prefix" "$scratch/my work"
tar -xf "$1"/wavesmith-*.tar.gz -C "$prefix" --strip-components=1
PATH=$prefix/bin:$PATH
unset WAVESMITH_PLUGIN_PATH
cd "$scratch/my work" || exit

fail() {
  echo "FAILED: $*" >&2
  exit 1
}
