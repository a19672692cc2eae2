#!/bin/sh
# For each NAME.rw in diagnostics/, rwc must say just what NAME.txt holds, and fail if that has an
# error. A first line of `# rwc WORD` adds an argument. A line number of the prelude is written LINE.
set -u
cd "$RWC_SOURCE/tests/compiler/diagnostics" || exit 1
status=0
for rules in *.rw; do
    expected=${rules%.rw}.txt
    option=$(sed -n '1s/^# rwc //p' "$rules")
    said=$("$RWC_BUILD/rwc" --check ${option:+"$option"} "$rules" 2>&1)
    exit_status=$?
    { [ -z "$said" ] || printf '%s\n' "$said"; } |
        sed 's/^\(prelude\/[^:]*\):[0-9]*:/\1:LINE:/' | diff -u "$expected" - || status=1
    if grep -q ': error: ' "$expected"; then wanted=1; else wanted=0; fi
    if [ "$exit_status" -ne "$wanted" ]; then
        echo "$rules: the exit status is $exit_status, not $wanted"
        status=1
    fi
done
exit "$status"
