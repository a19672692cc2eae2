#!/bin/sh
# rwc's command line and its files.
set -eu
rwc=$RWC_BUILD/rwc
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

# expect STATUS TEXT ARGUMENT...
expect() {
    wanted=$1 text=$2 status=0
    shift 2
    "$rwc" "$@" >messages 2>&1 || status=$?
    cat messages
    [ "$status" = "$wanted" ] && grep -q -F -e "$text" messages
}

expect 0 'rwc [' --help
expect 0 'rwc 0.' --version
expect 2 'no rule files'
expect 2 'Unknown option' --frobnicate a.rw
expect 2 'must end in .c' -o a.rw a.rw
expect 2 'C identifier' --name='a b' a.rw
expect 2 'in place' --format -o a.c a.rw
expect 1 'cannot read missing.rw: No such file' missing.rw
expect 1 'cannot read .: Is a directory' .

echo 'BiasAdd(MatMul(x,w),b) -> _FusedMatMul' >one.rw
"$rwc" --check one.rw
[ ! -e rw_rules.c ]
"$rwc" one.rw
grep -q 'rw_rule_set rw_rules;' rw_rules.h
"$rwc" -o 2-nd.c one.rw
grep -q 'rw_rule_set rules_2_nd;' 2-nd.h
expect 2 'leave free' --name=tanh one.rw
"$rwc" -o tanh.c one.rw
grep -q 'rw_rule_set rules_tanh;' tanh.h
"$rwc" --name=mine -o named.c one.rw
grep -q 'rw_rule_set mine;' named.h

# How a file was saved, and naming it twice, change nothing.
cp rw_rules.c plain.c
printf '\357\273\277BiasAdd(MatMul(x,w),b) -> _FusedMatMul\t# caf\303\251 \351\r\n#' >one.rw
"$rwc" one.rw ./one.rw
cmp rw_rules.c plain.c

# A failed run leaves the earlier output, and nothing beside it.
echo 'BiasAdd(' >broken.rw
expect 1 'broken.rw:1:9: error: expected a pattern' broken.rw
cmp rw_rules.c plain.c
mkdir blocked.c
expect 1 'cannot write blocked.c: Is a directory' -o blocked.c one.rw
[ "$(echo blocked.*)" = blocked.c ]

# Imports are relative to their file, may be mutual, and are dependencies.
mkdir 'my rules'
printf 'import "b.rw"\nTwice(x) -> x\n' >'my rules/a.rw'
printf 'import "a.rw"\npattern Twice(x) = Neg(Neg(x))\n' >'my rules/b.rw'
"$rwc" -MD -o made.c 'my rules/a.rw'
"$rwc" -MF other.mk -o made.c 'my rules/a.rw'
cmp made.d other.mk
cmp made.d - <<'END'
made.c made.h: \
 my\ rules/b.rw \
 my\ rules/a.rw
my\ rules/b.rw:
my\ rules/a.rw:
END
rm 'my rules/b.rw'
expect 1 'my rules/a.rw:1:8: error: cannot read my rules/b.rw' 'my rules/a.rw'

# A stock file can be imported by its name, unless a file beside the importer has that name.
printf 'import "activations.rw"\nTanh(Gelu(x)) -> x\n' >stock.rw
"$rwc" --check stock.rw
printf 'import "neutral.rw"\nNeg(Neg(unary)) -> unary\n' >hiding.rw
"$rwc" --check hiding.rw
touch activations.rw
expect 1 'unknown op' --check stock.rw

# Formatting keeps a file's links and permissions, and leaves a broken file alone.
echo 'Neg( Neg(x))->x' >untidy.rw
chmod 640 untidy.rw
ln -s untidy.rw link.rw
expect 1 'link.rw:1:5: error:' --format --check link.rw
expect 1 'broken.rw:1:9: error:' --format broken.rw link.rw
[ "$(cat untidy.rw broken.rw)" = 'Neg(Neg(x)) -> x
BiasAdd(' ]
[ -L link.rw ]
[ "$(stat -c %a untidy.rw)" = 640 ]
"$rwc" --format --check untidy.rw
