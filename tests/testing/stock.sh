#!/bin/sh
# Every stock rule is in the standard layout and passes its own tests, and those tests notice the
# loss of nine in ten guards, not counting the ones that spare_guards.txt explains.
set -eu
export XDG_CACHE_HOME="$RWC_BUILD/tests/cache"
cd "$RWC_SOURCE"
"$RWC_BUILD/rwc" --format --check rules/*.rw dsl/prelude/*.rw dsl/prelude/*/*.rw

# Under sanitizers the point is to reach the code, and the whole search would take many minutes.
[ -z "${RWC_SANITIZED:-}" ] || exec env CC=cc "$RWC_BUILD/rwgraph" test --instances=40 rules/*.rw

status=0
report=$("$RWC_BUILD/rwgraph" test --guards rules/*.rw) || status=$?
printf '%s\n' "$report" | grep -v ' still passes without '
[ "$status" = 0 ]

caught=$(printf '%s\n' "$report" | sed -n 's/ of [0-9]* guards prove .*//p')
missed=$(printf '%s\n' "$report" |
    sed -n 's/^rules.\([a-z_]*\)\.rw:.* still passes without .\(.*\).$/\1: \2/p' |
    grep -v -x -F -f tests/testing/spare_guards.txt | grep -v -x '[a-z_]*: sole([a-z]*)' || true)
count=$(printf '%s' "$missed" | grep -c '' || true)
printf '%s\n' "$count more may protect results, and need an example or a reason:" "$missed"
[ "$caught" -ge $((9 * count)) ]
