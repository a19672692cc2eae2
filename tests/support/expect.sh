#!/bin/bash
# For tests of commands: works in a scratch folder, and counts in $failures what goes otherwise.
set -u
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit
PATH=$RWC_BUILD:$PATH
failures=0

# expect STATUS TEXT COMMAND...
expect() {
    local output status=0
    output=$("${@:3}" 2>&1) || status=$?
    [[ $status == "$1" && $output == *"$2"* ]] && return
    printf '%s\nexited with %s, and should with %s and "%s":\n%s\n' "${*:3}" $status "$1" "$2" "$output"
    failures=$((failures + 1))
}
