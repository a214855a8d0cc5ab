#!/usr/bin/env bash
# usage: sanitize.sh address|thread [ctest's flags]      Runs the suites of that build.
set -euo pipefail
build=$(realpath "$(dirname "$0")/../../build/$1")

# Many tests expect a command to fail and keep what it printed, so reports go to files.
reports=$build/reports
rm -rf "$reports"
mkdir "$reports"
options="log_path='$reports/report':print_stacktrace=1"
export ASAN_OPTIONS=$options UBSAN_OPTIONS=$options TSAN_OPTIONS=$options

# README.md says why the packages are left out.
suites=(--exclude-regex '^(packages|tutorial|examples)_test$')
[ "$1" = address ] ||
  suites=(--tests-regex '^(emulator|reference|library|hip|launcher_header|launcher_module)_test$')
status=0
ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure "${suites[@]}" "${@:2}" || status=1
if [ -n "$(ls "$reports")" ]; then
  tail -v -n +1 "$reports"/*
  status=1
fi
exit "$status"
