#!/bin/bash
# Each command that writes meets a full disk, SIGINT and SIGTERM at each of its steps. It must leave
# its folder as it was, or after a signal as a whole run would.
# shellcheck source=tests/support/expect.sh
. "$RWC_SOURCE/tests/support/expect.sh"
$CC -D_GNU_SOURCE -shared -fPIC -o mishap.so "$RWC_SOURCE/tests/cli/mishap.c" || exit
export ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0
spirals=$RWC_SOURCE/examples/demo/spirals.pb
models=$RWC_SOURCE/tests/formats/saved_models

mkdir start
rwgraph convert "$models/keras" -o start/model || exit
echo earlier | tee start/old.{pb,onnx,npy,dot,c,h} >/dev/null
echo 'Neg( Neg(x) )->x' >start/rules.rw
echo 'node { name: "c" op: "Const" attr { key: "value" value { tensor { dtype: DT_FLOAT } } } }' >c.pbtxt
printf '\x08\x08\x3a\x03\x12\x01g\x42\x02\x10\x11' >empty.onnx

# attempt STEP SIGNAL COMMAND... works in a fresh copy of start/. The outer shell would report a
# signal, or end with its child.
attempt() {
    rm -rf work happened && cp -R start work
    (cd work && sh -c '"$@"; exit' - env --default-signal LD_PRELOAD="$scratch/mishap.so" \
        MISHAP_AT="$1" MISHAP_SIGNAL="$2" "${@:3}") >said 2>&1
}

survives() {
    local signal step status
    expect 0 '' attempt 0 0 "$@"
    rm -rf whole && mv work whole
    for signal in 0 2 15; do
        for ((step = 1; ; step++)); do
            attempt $step $signal "$@"
            status=$?
            [ -d happened ] || break
            expect 0 '' test "$* $status" = "$* $((signal ? 128 + signal : 1))"
            [ $signal != 0 ] || expect 0 '' grep 'No space left' said
            [ $signal != 0 ] && diff -r whole work >said && continue
            expect 0 '' diff -r start work
        done
        expect 0 '' test $step -gt 1
    done
}

survives rwgraph convert "$spirals" -o old.pb
survives rwgraph convert ../c.pbtxt -o new.pbtxt
survives rwgraph convert ../empty.onnx -o old.onnx
survives rwgraph convert "$models/table" -o new
survives rwgraph convert "$models/table" -o model
survives rwgraph run ../c.pbtxt --fetch=c=old.npy
ln -s /dev/null null.pb
survives rwgraph opt ../c.pbtxt -o ../null.pb --dot-after=old.dot
survives rwc -o old.c rules.rw
survives rwc --format rules.rw
MISHAP_NAMED=1 survives rwgraph convert "$spirals" -o old.pb

[ $failures = 0 ]
