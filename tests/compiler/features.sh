#!/bin/sh
# The rules in features/ use each part of the language, and their examples say what must happen.
set -u
cd "$RWC_SOURCE/tests/compiler/features" || exit 1
XDG_CACHE_HOME=$RWC_BUILD/tests/cache
export XDG_CACHE_HOME
status=0
for rules in *.rw; do
    externs=${rules%.rw}.c
    [ -f "$externs" ] || externs=
    "$RWC_BUILD/rwgraph" test --instances=200 "$rules" ${externs:+"$externs"} || status=1
done
exit "$status"
