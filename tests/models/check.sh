#!/usr/bin/env bash
# Model-checks the shared-memory protocols with spin. Each must hold as it is, and must break when
# a safeguard is taken away: that shows that the model can see the fault.
set -euo pipefail
models=$(dirname "$(readlink -f "$0")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# expect ERRORS MODEL [-DFLAG...]
expect() {
  spin "${@:3}" -a "$models/$2.pml"
  gcc -w -DSAFETY -o verifier pan.c
  ./verifier -w18 >report || true
  if ! grep -q "errors: $1\$" report || grep -q "depth too small" report; then
    echo "expected $1 errors from ${*:2}:"
    cat report
    exit 1
  fi
}

expect 0 ring
for ordering in WRITER_ACQUIRE WRITER_RELEASE READER_ACQUIRE READER_RELEASE; do
  expect 1 ring "-DNO_$ordering"
done
expect 0 board
for safeguard in OWNER_ACQUIRE OWNER_RELEASE READER_ACQUIRE READER_RELEASE FULL_SUM; do
  expect 1 board "-DNO_$safeguard"
done
expect 0 wake -DNO_TIME_LIMIT
expect 0 wake -DNO_GRACE
expect 1 wake -DNO_GRACE -DNO_TIME_LIMIT
expect 0 engine_lock
expect 1 engine_lock -DNO_MEMBARRIER
