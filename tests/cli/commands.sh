#!/bin/bash
# rwgraph as users call it: statuses, messages, text that must stay text, and docs that must keep up.
# shellcheck source=tests/support/expect.sh
. "$RWC_SOURCE/tests/support/expect.sh"
spirals=$RWC_SOURCE/examples/demo/spirals.pb

expect 2 'expected a command' rwgraph
expect 2 'unknown command' rwgraph optimize
expect 2 'expected -o OUT' rwgraph opt "$spirals"
expect 2 'expected one graph' rwgraph show "$spirals" "$spirals"
expect 2 'is not a size' rwgraph show "$spirals" --shape=points=4,two
expect 2 'a share above 0' rwgraph prune "$spirals" -o out.pb --keep-flops=50
expect 1 'No such file' rwgraph show missing.pb
expect 1 'no tensor named' rwgraph show "$spirals" --fetch=nothing
expect 1 'which [4,3] does not fit' rwgraph show "$spirals" --shape=points=4,3
expect 1 'cannot write the standard output' sh -c 'rwgraph ops >/dev/full'

expect 0 'classes: f32[5,2]' rwgraph show "$spirals" --shape=points=5,?
expect 0 '4 MatMul (16896 FLOPs)' rwgraph show "$spirals"
expect 0 'transpose_a: bool = false' rwgraph ops MatMul
expect 1 'onnx.Gemm' rwgraph ops gemm
expect 0 '--keep-flops' rwgraph help prune
expect 0 '"width":64,"live":64' rwgraph channels "$spirals" --json
expect 0 'moved by up to' rwgraph prune "$spirals" -o half.pb --keep-flops=0.5 --multiple-of=8

# A full disk leaves the earlier output, and no other file.
mkdir full && echo earlier >full/out.pb
expect 1 'File too large' bash -c "ulimit -f 8; rwgraph convert '$spirals' -o full/out.pb"
expect 0 '' test "$(ls -A full) $(cat full/out.pb)" = 'out.pb earlier'

# A SavedModel keeps all its signatures, unless one is picked.
models=$RWC_SOURCE/tests/formats/saved_models
expect 0 '' rwgraph opt "$models/handles" -o all
expect 0 '' rwgraph show all --signature=count
expect 0 '' rwgraph opt "$models/handles" -o one --signature=serving_default
expect 1 'it has no signature' rwgraph show one --signature=count

# A link stays one, also if nothing is at its end yet.
mkdir links && ln -s far.pb links/near.pb && ln -s ../target.pb links/far.pb && ln -s loop.pb loop.pb
expect 0 '' rwgraph convert "$spirals" -o links/near.pb
expect 0 '' test -L links/near.pb -a -L links/far.pb -a -s target.pb
expect 1 'Too many levels' rwgraph convert "$spirals" -o loop.pb

# input NAME SIZE...
input() {
    echo "node { name: '$1' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } }
          attr { key: 'shape' value { shape { $(printf 'dim { size: %s } ' "${@:2}") } } } }"
}
floats="attr { key: 'T' value { type: DT_FLOAT } }"

# Names and files may both hold a `=`.
mkdir lr=0.1
echo 'node { name: "c" op: "Const" attr { key: "value" value { tensor { dtype: DT_FLOAT
      tensor_shape { dim { size: 1 } } float_val: 2 } } } }' >two.pbtxt
{ input a=b 1 && echo "node { name: 'y=1' op: 'Neg' input: 'a=b' $floats }"; } >signs.pbtxt
expect 0 '' rwgraph run two.pbtxt --fetch=c=lr=0.1/two.npy
expect 0 'y=1: f32[1] -2' rwgraph run signs.pbtxt --feed=a=b=lr=0.1/two.npy --fetch=y=1
expect 1 'no tensor named' rwgraph run signs.pbtxt --feed=z=lr=0.1/two.npy

# --verify finds sizes that depend on each other: the last is the sum of the others.
{
    input old 1 -1 && input new 1 -1 && input mask 1 -1
    echo "node { name: 'axis' op: 'Const' attr { key: 'value' value { tensor { dtype: DT_INT32 int_val: 1 } } } }
          node { name: 'all' op: 'ConcatV2' input: ['old', 'new', 'axis'] $floats attr { key: 'N' value { i: 2 } } }
          node { name: 'y' op: 'AddN' input: ['all', 'mask'] $floats attr { key: 'N' value { i: 2 } } }"
} >cache.pbtxt
expect 0 'verified' rwgraph opt cache.pbtxt -o cache.pb --verify

# One .npz file holds all feeds or fetches. NumPy wrote those in tests/cli/npz, of the same tensors.
npz=$RWC_SOURCE/tests/cli/npz
for file in plain compressed; do
    expect 0 'y: f32[1,3] 11 22 33' rwgraph run cache.pbtxt --feed="$npz/$file.npz"
done
expect 0 '' rwgraph run cache.pbtxt --feed="$npz/plain.npz" --fetch=lr=0.1/out.npz
expect 0 '' rwgraph run cache.pbtxt --feed="$npz/plain.npz" --fetch=all --fetch=mask --fetch=mid.npz
expect 0 'y: f32[1,3] 11 22 33' rwgraph run cache.pbtxt --feed=all=mid.npz --feed=mask=mid.npz --fetch=y
expect 0 'y: f32[1,3] 21 42 63' rwgraph run cache.pbtxt --feed=all=lr=0.1/out.npz --feed=mask=mid.npz --fetch=y
expect 1 'which is not an input' rwgraph run cache.pbtxt --feed=lr=0.1/out.npz
expect 1 'the graph has no tensor of that name' rwgraph run signs.pbtxt --feed=mid.npz
expect 1 'it has no tensor named' rwgraph run cache.pbtxt --feed=old=mid.npz
expect 1 'no tensor named' rwgraph run two.pbtxt --fetch=typo=out.npz
expect 2 'is fed twice' rwgraph run cache.pbtxt --feed="$npz/plain.npz" --feed=mask=mid.npz
head -c 300 "$npz/plain.npz" >short.npz
expect 1 'cut short' rwgraph run cache.pbtxt --feed=short.npz
truncate -s 3G large.npz
expect 1 'past the 2 GB' rwgraph run cache.pbtxt --feed=large.npz
cp "$npz/plain.npz" flipped.npz && chmod u+w flipped.npz
printf x | dd of=flipped.npz bs=1 seek=186 conv=notrunc status=none
expect 1 'it is damaged' rwgraph run cache.pbtxt --feed=flipped.npz

# --verify runs on what is fed, and the result still takes other sizes.
expect 0 'verified on the given inputs' rwgraph opt cache.pbtxt -o cache.pb --verify --feed="$npz/plain.npz"
expect 0 'mask: f32[1,?]' rwgraph show cache.pb
expect 0 'given and random' rwgraph opt cache.pbtxt -o cache.pb --verify --feed=old="$npz/plain.npz"
echo 'rule capped: Neg(x) -> Mul(Minimum(x, 1.5), -1.0)' >capped.rw
capped=(rwgraph opt signs.pbtxt -o signs.pb --verify --rules=capped.rw --only=capped)
expect 0 'verified on random' "${capped[@]}"
expect 1 'is off by' "${capped[@]}" --feed=a=b=lr=0.1/two.npy

expect 0 'f32[?,5], key output_0' rwgraph show "$models/keras"
expect 0 '1 Conv2D (7776 FLOPs)' rwgraph show "$models/keras"
expect 0 'y: f32[batch,2]' rwgraph show "$RWC_SOURCE/tests/cli/named_sizes.onnx"

# Compiled rules that were damaged in the cache are compiled again.
echo 'Neg(Neg(x)) -> x' >mine.rw
for damage in 'count=0' 'count=1 conv=notrunc'; do
    XDG_CACHE_HOME=$PWD expect 0 '' rwgraph opt "$spirals" -o out.pb --rules=mine.rw
    expect 0 '' sh -c "dd if=/dev/zero of=$(echo rwc/*.so) bs=4096 seek=1 $damage"
done
XDG_CACHE_HOME=$PWD expect 0 '' rwgraph opt "$spirals" -o out.pb --rules=mine.rw

cat >odd.pbtxt <<'END'
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
       attr { key: "shape" value { shape { dim { size: 1 } dim { size: 1 } } } } }
node { name: "w" op: "Const" attr { key: "dtype" value { type: DT_FLOAT } }
       attr { key: "value" value { tensor { dtype: DT_FLOAT float_val: 2
              tensor_shape { dim { size: 1 } dim { size: 1 } } } } } }
node { name: "a\"]; <b>&lt;\\N\n" op: "MatMul" input: "x" input: "w"
       attr { key: "T" value { type: DT_FLOAT } } }
END
expect 0 'MatMul\na\"]; <b>&amp;lt;\\N\\x0a"' rwgraph show odd.pbtxt --dot
expect 0 '{"a\"]; <b>&lt;\\N\u000a":1}' rwgraph channels odd.pbtxt --json

expect 0 '' diff "$RWC_SOURCE/docs/ops.md" <(rwgraph ops)
for command in $(rwgraph --help | awk '/^  [a-z]/ { print $1 }'); do
    expect 0 'rwgraph 0.' rwgraph "$command" --version
    expect 0 '' grep -x ".Ss $command" "$RWC_SOURCE/man/rwgraph.1"
    for option in $(rwgraph "$command" --help | grep -oE -- ' --[a-z-]+'); do
        expect 0 '' grep -e "Fl ${option#-}" "$RWC_SOURCE/man/rwgraph.1"
    done
done

# completes LINE WORD... prints what bash would offer.
completes() {
    COMP_LINE=$1 COMP_POINT=${#1} COMP_WORDS=("${@:2}") COMP_CWORD=$(($# - 2))
    # shellcheck source=packaging/completion.bash
    . "$RWC_SOURCE/packaging/completion.bash"
    _rwc_complete "$2"
    echo "<${COMPREPLY[*]}>"
}
expect 0 '<convert channels>' completes 'rwgraph c' rwgraph c
expect 0 '<--keep-flops=>' completes 'rwgraph prune --k' rwgraph prune --k
expect 0 '<native>' completes 'rwgraph opt --target=n' rwgraph opt --target = n
expect 0 '<--format>' completes 'rwc --f' rwc --f

[ $failures = 0 ]
