#!/bin/bash
# Each line of searches.txt that starts with `$` is a command, and the lines after it all it prints.
# shellcheck source=tests/support/expect.sh
. "$RWC_SOURCE/tests/support/expect.sh"
export XDG_CACHE_HOME=$PWD/cache
cp "$RWC_SOURCE/tests/finding/graph.pbtxt" .
sed -n 's/^\$ //p' "$RWC_SOURCE/tests/finding/searches.txt" | while IFS= read -r command; do
    printf '$ %s\n' "$command"
    bash -c "$command" 2>&1 || echo "status $?"
done | diff "$RWC_SOURCE/tests/finding/searches.txt" -
