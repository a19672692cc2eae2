#!/bin/sh
# The manual tells the truth: its rules compile and pass their tests, and its commands print
# what it shows.
set -eu
export XDG_CACHE_HOME="$RWC_BUILD/tests/cache" PATH="$RWC_BUILD:$PATH"
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

# Replays a page. An `rw` block is a file that its first line names, and a `console` block has
# commands after `$ `, whose output takes the place of the lines that follow.
replay() {
    block=
    while IFS= read -r line; do
        case $block:$line in
        *:'```'*) block=${line#'```'} file= ;;
        rw:*) if [ -n "$file" ]; then printf '%s\n' "$line" >>"$file"; else
            file=${line#'# '}
            printf '%s\n' "$line" >"$file"
        fi ;;
        console:'$ '*)
            printf '%s\n' "$line"
            sh -c "${line#'$ '}" 2>&1 </dev/null || true
            continue
            ;;
        console:*) continue ;;
        esac
        printf '%s\n' "$line"
    done <"$1"
}

# Which instance fails first is a matter of chance, and last digits depend on the processor.
mask() {
    sed -e 's/instances: [0-9]*//' -e 's/^\(  example [A-Za-z]*\).*/\1/' -e 's/: the result.*//' \
        -e 's/\(off by at most\|moved by up to\) .*//'
}

mkdir -p "$RWC_BUILD/tests/docs"
cp "$RWC_SOURCE/examples/tutorial/model.pbtxt" "$RWC_SOURCE/examples/demo/spirals.pb" .
differs=false
for page in tutorial inspecting rewriting fusion channels rules testing proving; do
    replay "$RWC_SOURCE/docs/$page.md" | tee "$RWC_BUILD/tests/docs/$page.md" | mask >"$page.md"
    mask <"$RWC_SOURCE/docs/$page.md" | diff -u - "$page.md" || differs=true
done
if $differs; then
    echo "The pages as they should now read are in $RWC_BUILD/tests/docs"
    exit 1
fi

# In the man pages, each example that is not C or a command is a whole rule file.
mkdir man
for page in rw.5 rwc.1; do
    sed -e 's/\\-/-/g' -e 's/\\e/\\/g' "$RWC_SOURCE/man/$page" | awk -v stem="man/${page%.*}_" '
        /^\.EE/ { file = "" }
        file { print >file }
        /^\.EX/ { file = stem (++count) ".rw" }'
done
echo 'pattern Plus(a, b) = Add|AddV2(a, b)' >man/sums.rw
for file in man/*.rw; do
    rwc --format --check "$file"
    said=$(rwc --check "$file" 2>&1) || true
    [ -z "$said" ] || { echo "$said" && exit 1; }
done
echo '#include <rwc/terms.h>
bool is_prime(int64_t n) { return n == 2 || n == 3 || n == 5 || n == 7; }' >man/extern.c
rwgraph test --instances=50 man/rw_*.rw man/extern.c

# librwc(3) names each call that is for applications.
for header in "$RWC_SOURCE"/runtime/include/rwc/*.h; do
    case $header in */rules.h | */terms.h) continue ;; esac
    sed -n 's/^RW_API [^(]*\(rw_[a-z_]*\)(.*/\1/p' "$header"
done | while read -r name; do
    grep -q -w "$name" "$RWC_SOURCE/man/librwc.3" || { echo "librwc(3) lacks $name" && exit 1; }
done

# The reference has every built-in function, and the highlighters every keyword.
sed -n 's/^\(extern \)\{0,1\}fn \([a-z_]*\).*/\2/p' "$RWC_SOURCE/dsl/prelude/functions.rw" |
    while read -r name; do
        grep -q "[B ]$name(" "$RWC_SOURCE/man/rw.5" || { echo "rw(5) lacks $name" && exit 1; }
    done
grep -o '\] = "[a-z]*"' "$RWC_SOURCE/dsl/lexer.re" | cut -d'"' -f2 | while read -r word; do
    for file in "$RWC_SOURCE"/dsl/editors/rw.*; do
        grep -q -w "$word" "$file" || { echo "$file lacks $word" && exit 1; }
    done
done
