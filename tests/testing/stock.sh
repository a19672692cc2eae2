#!/bin/sh
# Every stock rule is in the standard layout and passes its own tests. No guard that is marked as
# only saving work protects a result, and the tests notice the loss of 65% of the others.
set -eu
export XDG_CACHE_HOME="$RWC_BUILD/tests/cache"
cd "$RWC_SOURCE"
"$RWC_BUILD/rwc" --format --check rules/*.rw dsl/prelude/*.rw dsl/prelude/*/*.rw

# Under sanitizers the point is to reach the code, and the whole search would take many minutes.
[ -z "${RWC_SANITIZED:-}" ] || exec env CC=cc "$RWC_BUILD/rwgraph" test --instances=40 rules/*.rw

status=0
report=$("$RWC_BUILD/rwgraph" test --guards --instances=300 rules/*.rw) || status=$?
printf '%s\n' "$report"
[ "$status" = 0 ]

counts=$(printf '%s\n' "$report" | sed -n 's/ guards prove .*//p')
[ $((100 * ${counts% of *})) -ge $((65 * ${counts#* of })) ]
