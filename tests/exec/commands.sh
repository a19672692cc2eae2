#!/bin/sh
# What `rwgraph run` and `rwgraph bench` print, write and refuse.
set -eu
rwgraph=$RWC_BUILD/rwgraph graph=$RWC_SOURCE/tests/exec/commands.pbtxt
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

# says STATUS PATTERN COMMAND OPTION...
says() {
    wanted=$1 pattern=$2 command=$3 status=0
    shift 3
    "$rwgraph" "$command" "$graph" "$@" >said 2>&1 || status=$?
    cat said
    [ "$status" = "$wanted" ] && grep -Eq -- "$pattern" said
}

"$rwgraph" run "$graph" --fetch=pair=pair.npy --fetch=count=count.npy
says 0 '^y: f32\[2\] 0 9$' run --feed=x=pair.npy --fetch=y
says 0 '^y: f32\[2\] 0 9$' run --feed=x=pair.npy --fetch=y --no-opt
says 0 '^y: f32\[2\] 1 9$' run --feed=positive=pair.npy --fetch=y --threads=1
"$rwgraph" run "$graph" --feed=x=pair.npy --fetch=y=y.npy
says 0 '^y: f32\[2\] 0 81$' run --feed=x=y.npy --fetch=y

says 1 'input .x. \(f32\[\?\]\) is not fed' run --fetch=y
says 1 'input .x. is fed i32\[\], but the graph wants f32\[\?\]' run --feed=x=count.npy --fetch=y
says 1 'feed .x.: .*absent.npy' run --feed=x=absent.npy --fetch=y
says 2 '.x:0. is fed twice' run --feed=x=pair.npy --feed=x:0=y.npy --fetch=y
says 2 'takes f32 or bf16' run --precision=f8
says 2 '--threads takes' run --threads=-1
says 3 'cannot run Frobnicate, Twiddle' run --feed=x=pair.npy --fetch=unknown

says 0 '^\{"median_ms": [0-9.]+, .*"cold_ms": [0-9.]+, .*\}$' bench --feed=x=pair.npy --fetch=y \
    --json --seconds=0
[ "$(wc -l <said)" = 1 ]
says 0 '"steps": \[\{"node": "y", "op": "_Map", .*"bytes": 16\}\]' bench --feed=x=pair.npy \
    --fetch=y --json --profile --seconds=0
says 0 'feeding .x. a random f32\[5\]' bench --shape=x=5 --fetch=y --profile --seconds=0
grep -Eq '100.0% .* _Map +y$' said

# A saved native graph remembers which inputs its bodies capture.
cat >dense.pbtxt <<'END'
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
  attr { key: "shape" value { shape { dim { size: 1 } dim { size: 2 } } } } }
node { name: "w" op: "Const" attr { key: "dtype" value { type: DT_FLOAT } }
  attr { key: "value" value { tensor { dtype: DT_FLOAT float_val: 2
    tensor_shape { dim { size: 2 } dim { size: 2 } } } } } }
node { name: "row" op: "Const" attr { key: "dtype" value { type: DT_FLOAT } }
  attr { key: "value" value { tensor { dtype: DT_FLOAT float_val: [1, 3]
    tensor_shape { dim { size: 1 } dim { size: 2 } } } } } }
node { name: "product" op: "MatMul" input: ["x", "w"] attr { key: "T" value { type: DT_FLOAT } } }
node { name: "y" op: "AddV2" input: ["product", "x"] attr { key: "T" value { type: DT_FLOAT } } }
END
"$rwgraph" run dense.pbtxt --fetch=row=row.npy
"$rwgraph" opt dense.pbtxt -o native.pbtxt --fetch=y --target=native
grep -q _capture_count native.pbtxt
"$rwgraph" run native.pbtxt --no-opt --feed=x=row.npy --fetch=y | grep -qx 'y: f32\[1,2\] 9 11'

# An inner tensor may be fed another batch than the input has.
cat >>dense.pbtxt <<'END'
node { name: "twice" op: "AddV2" input: ["product", "product"] }
END
"$rwgraph" run dense.pbtxt --fetch=w=w.npy
"$rwgraph" run dense.pbtxt --feed=product=w.npy --fetch=twice | grep -qx 'twice: f32\[2,2\] 4 4 4 4'

# So may its other axes, where the graph leaves them open.
cat >open.pbtxt <<'END'
node { name: "any" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
node { name: "inner" op: "Neg" input: "any" }
node { name: "y" op: "Mul" input: ["inner", "any"] }
END
"$rwgraph" run open.pbtxt --feed=any=pair.npy --feed=inner=w.npy --fetch=y |
    grep -qx 'y: f32\[2,2\] -2 6 -2 6'
