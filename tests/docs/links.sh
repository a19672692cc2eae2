#!/bin/sh
# Each link in the manual leads to a file and a heading that exist, and the README lists every page
# that is for users.
set -eu
cd "$RWC_SOURCE"

prose() {
    fence='^```'
    sed "/$fence/,/$fence/d" "$1"
}

anchors() {
    prose "$1" | sed -n 's/^##* //p' | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-'
}

faults() {
    for page in *.md docs/*.md docs/internals/*.md examples/*/README.md; do
        prose "$page" | grep -o '\]([^):]*)' | tr -d ']()' |
            while IFS='#' read -r path anchor; do
                file=$(dirname "$page")/${path:-${page##*/}}
                if [ ! -e "$file" ]; then
                    echo "$page: there is no $path"
                elif [ -n "$anchor" ] && ! anchors "$file" | grep -qx -- "$anchor"; then
                    echo "$page: there is no heading $path#$anchor"
                fi
            done
    done
    for page in docs/*.md; do
        grep -qF "]($page)" README.md || echo "README.md does not list $page"
    done
}

! faults | grep .
