#!/bin/sh
export XDG_CACHE_HOME="$RWC_BUILD/tests/cache"
exec "$RWC_BUILD/rwgraph" test --instances=1 "$RWC_SOURCE/tests/terms/functions.rw"
