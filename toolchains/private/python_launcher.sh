#!/usr/bin/env bash
# Runs a Python program from its runfiles, on the pinned interpreter.
set -euo pipefail

if [[ -d "$0.runfiles" ]]; then
  RUNFILES_DIR="$0.runfiles"
fi
RUNFILES_DIR="$(cd "${RUNFILES_DIR:-${TEST_SRCDIR:-$(readlink -f "$0").runfiles}}" && pwd)"
export RUNFILES_DIR
root="$RUNFILES_DIR/%workspace%"

for name in ${!PYTHON*}; do
  unset "$name"
done
export %environment%
export PYTHONPATH="%path%"
exec "$root/%interpreter%" %flags% "$root/%main%" "$@"
