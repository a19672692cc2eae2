#!/bin/sh
# What `rwgraph test` says of wrong, right and faulty rules.
set -eu
export XDG_CACHE_HOME="$RWC_BUILD/tests/cache"
rwgraph=$RWC_BUILD/rwgraph
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$RWC_SOURCE/tests/testing"

# fails OUTPUT ARGUMENT...
fails() {
    output=$folder/$1 status=0
    shift
    "$rwgraph" test "$@" >"$output" || status=$?
    cat "$output"
    [ "$status" = 1 ]
}

"$rwgraph" test --instances=300 right.rw subtle_right.rw

fails subtle subtle_wrong.rw
[ "$(grep -c 'it is wrong' "$folder/subtle")" = "$(grep -c '^rule' subtle_wrong.rw)" ]
if grep 'loop without end' "$folder/subtle"; then exit 1; fi

# A counterexample names its opset, and can be pasted with it.
"$rwgraph" test --only=one_opset subtle_wrong.rw | grep '^  example.* on onnx opset 12 ' >"$folder/example"
sed -n '/^rule one_opset/,/->/p' subtle_wrong.rw | cat - "$folder/example" >"$folder/opset.rw"
fails opset "$folder/opset.rw"
grep -q 'opset.rw:4: .*it is wrong' "$folder/opset"

rules=$(grep -c '^rule' wrong.rw)
fails found wrong.rw
[ "$(grep -c 'it is wrong' "$folder/found")" = "$rules" ]
fails again wrong.rw
cmp "$folder/found" "$folder/again"

# Each counterexample, pasted under its rule, fails right there.
grep '^  example' "$folder/found" >"$folder/examples"
grep '^rule' wrong.rw | paste -d '\n' - "$folder/examples" >"$folder/pasted.rw"
fails pasted "$folder/pasted.rw"
[ "$(grep -c 'pasted.rw:[0-9]*[02468]: .*it is wrong' "$folder/pasted")" = "$rules" ]

# Shrinking leaves scalars where the shape does not matter.
grep -q -x '  example Square(Sqrt(x1)) with x1: f32\[\] = -1.0' "$folder/examples"

fails faulty --instances=300 faulty.rw
grep 'error:\|wanted:\|got:' "$folder/faulty" | diff faulty.txt -
fails guards --guards --verbose --instances=300 guards.rw
grep 'guards\.rw.*without\|guards prove' "$folder/guards" | sed 's/; without it.*//' | diff guards.txt -
"$rwgraph" test --instances=300 reach.rw | diff reach.txt -

fails ops ops.rw
diff ops.txt "$folder/ops"
