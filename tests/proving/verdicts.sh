#!/bin/sh
# What `rwgraph prove` says of right and wrong rules, with z3, without it, and with one that fails.
set -eu
export XDG_CACHE_HOME="$RWC_BUILD/tests/cache"
rwgraph=$RWC_BUILD/rwgraph
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$RWC_SOURCE/tests/proving"
command -v z3 >/dev/null || exit 77

# gives STATUS VERDICT FILE ARGUMENT...: to every rule of the file, or to the one of --only.
gives() {
    wanted=$1 verdict=$2 status=0
    shift 2
    "$rwgraph" prove --json --instances=50 "$@" >"$folder/report" 2>"$folder/errors" || status=$?
    cat "$folder/report" "$folder/errors"
    rules=$(grep -c '^rule' "$1")
    case "$*" in *--only=*) rules=1 ;; esac
    [ "$status" = "$wanted" ]
    [ "$(grep -c "\"verdict\": \"$verdict\"" "$folder/report")" = "$rules" ]
}

gives 0 proved proved.rw
gives 0 proved_for_shapes for_shapes.rw
gives 1 refuted wrong.rw --only=one_integer
# Under sanitizers the point is to reach the code, and the rest is mostly z3's work.
[ -z "${RWC_SANITIZED:-}" ] || exit 0
gives 1 refuted wrong.rw --timeout=4
# Nor would any have been proved, had the search missed its fault.
[ "$(grep -c 'assumptions of a proof' "$folder/report")" = 0 ]
grep -q '"rule": "one_integer".*u16\[\] = ' "$folder/report"

gives 0 unknown proved.rw --only=de_morgan --timeout=0.000001
grep -q 'ran out of time' "$folder/report"

# A PATH with all but z3.
export CC=cc
mkdir "$folder/bin"
for tool in cat grep rm as ld cc; do
    ln -sf "$(command -v "$tool")" "$folder/bin"
done
PATH=$folder/bin gives 0 unknown proved.rw --only=de_morgan
grep -q 'z3 is not installed' "$folder/errors"
PATH=$folder/bin gives 0 proved proved.rw --only=distribute

# z3 goes on after an error, and its answer is then worth nothing.
printf '#!/bin/sh\necho "(error)"; echo unsat; echo "end of reply"; exec cat >/dev/null\n' >"$folder/bin/z3"
chmod +x "$folder/bin/z3"
PATH=$folder/bin gives 0 unknown proved.rw --only=de_morgan
