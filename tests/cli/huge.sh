#!/bin/bash
# Tiny files that declare huge tensors, with 1 GB of memory.
# shellcheck source=tests/support/expect.sh
. "$RWC_SOURCE/tests/support/expect.sh"
ulimit -v 1000000
rwgraph --version >/dev/null 2>&1 || exit 77 # A sanitizer reserves far more.

# constant NAME SIZE FIELDS
constant() {
    echo "node { name: '$1' op: 'Const' attr { key: 'dtype' value { type: DT_FLOAT } } attr {
          key: 'value' value { tensor { dtype: DT_FLOAT tensor_shape { dim { size: $2 } } $3 } } } }"
}

input() {
    echo "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } }
          attr { key: 'shape' value { shape { dim { size: $1 } } } } }"
}

# node NAME OP INPUTS [ATTRIBUTES]
node() {
    echo "node { name: '$1' op: '$2' input: [$3] attr { key: 'T' value { type: DT_FLOAT } } ${4:-} }"
}

# hex FILE BYTES
hex() {
    # shellcheck disable=SC2001 # Each byte gets a prefix.
    printf %b "$(sed 's/[0-9a-f][0-9a-f]/\\x&/g' <<<"${2// /}")" >"$1"
}

# These hold four bytes of an f32[2^36].
constant c 68719476736 "tensor_content: 'abcd'" >short.pbtxt
tensor='0801 1209 1207 08808080808002 2204 61626364'
hex short.pb "0a2a 0a0163 1205436f6e7374 2a1e 0a0576616c7565 1215 4213 $tensor"
hex short.onnx '0808 3a14 2a12 08808080808002 1001 420163 4a0461626364 42021011'
mkdir short
hex short/saved_model.pb "1245 122c 0a2a 0a0163 1205436f6e7374 2a1e 0a0576616c7565 1215 4213 $tensor \
    2a15 0a0f73657276696e675f64656661756c74 1202 1a00"
for file in short.pb short.pbtxt short.onnx short; do
    for command in show 'show --dot' run bench channels 'explain --rule=double' \
        {convert,opt,prune}" -o out${file#short}"; do
        # shellcheck disable=SC2086 # The command has several words.
        expect 1 'f32[68719476736] takes 274877906944 bytes, not 4' rwgraph $command $file
    done
done

{ input -1 && node y Sin "'x'"; } >sine.pbtxt
printf "\x93NUMPY\x01\x00\x42\x00{'descr': '<f4', 'fortran_order': False, 'shape': (68719476736,)}\nabcd" >short.npy
for command in run bench; do
    expect 1 'takes 274877906944 bytes, but it has 4' rwgraph $command sine.pbtxt --feed=x=short.npy
done

# A repeated value is a valid constant. It stays compact, and only running it takes the memory.
for size in 30000000 68719476736; do
    {
        input 1 && constant a $size 'float_val: 2' && constant twin $size 'float_val: 2'
        constant ones $size 'float_val: 1' && node sum Sub "'a', 'x'" && node same Mul "'sum', 'ones'"
        node y Atan2 "'same', 'twin'"
    } >repeats.pbtxt
    for output in repeats.pb repeats; do
        expect 0 '' rwgraph convert repeats.pbtxt -o $output
        expect 0 "parameters: $((3 * size))" rwgraph show $output
        expect 0 '' rwgraph channels $output
        expect 0 '' rwgraph opt $output -o native.pb --target=native
        expect 0 '7 nodes -> 4' rwgraph opt $output -o small.pb
        expect 0 '' test "$(cat small.pb native.pb | wc -c)" -lt 1000
    done
done
for command in bench 'bench --no-opt' 'opt --verify -o out.pb' 'prune --threshold=1 -o out.pb'; do
    # shellcheck disable=SC2086
    expect 1 'out of memory' rwgraph $command repeats.pb
done

# One that is past the limit on folding still runs.
for size in 1000000 40000000; do
    { constant c $size 'float_val: [3, 2]' && node y Neg "'c'"; } >start.pbtxt
    expect 0 "y: f32[$size] -3 -2 -2 -2" rwgraph run start.pbtxt --threads=1
    expect 0 "y: f32[$size] -3 -2 -2 -2" rwgraph run start.pbtxt --no-opt
done

# Folding does not write repeated values out, alone or joined.
axis="node { name: 'axis' op: 'Const' attr { key: 'value' value { tensor { dtype: DT_INT32 } } } }"
{
    for i in 1 2 3; do constant c$i 200000 "float_val: $i"; done
    echo "$axis" && node minus Neg "'c1'"
    node y ConcatV2 "'minus', 'c2', 'c3', 'axis'" "attr { key: 'N' value { i: 3 } }"
} >joined.pbtxt
expect 0 '1  fold' rwgraph opt joined.pbtxt -o joined.pb
expect 0 '' test "$(wc -c <joined.pb)" -lt 1000
{
    constant c 300000 "tensor_content: '$(head -c 1200000 /dev/zero | tr '\0' A)'"
    node y Neg "'c'"
} >full.pbtxt
expect 0 '1  fold' rwgraph opt full.pbtxt -o once.pb
expect 0 '1 nodes -> 1' rwgraph opt once.pb -o twice.pb
expect 0 '' cmp once.pb twice.pb
expect 0 '' test "$(wc -c <once.pb)" -lt 100
expect 0 'y: f32[300000] -12.07843 -12.07843' rwgraph run once.pb

# Nor does it follow a constant that doubles again and again.
{
    constant c0 2 'float_val: [1, 2]' && echo "$axis"
    for i in {1..36}; do
        node "n$i" Neg "'c$((i - 1))'"
        node "c$i" ConcatV2 "'c$((i - 1))', 'n$i', 'axis'" "attr { key: 'N' value { i: 2 } }"
    done
} >doubling.pbtxt
expect 0 '22  fold' rwgraph opt doubling.pbtxt -o doubling.pb --only=fold

[ $failures = 0 ]
