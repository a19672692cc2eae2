#!/bin/sh
# Every stock rule passes its own tests.
export XDG_CACHE_HOME="$RWC_BUILD/tests/cache"
cd "$RWC_SOURCE" && exec "$RWC_BUILD/rwgraph" test rules/*.rw
