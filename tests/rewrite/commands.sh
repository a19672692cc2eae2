#!/bin/bash
# opt and explain as users call them, with rules of their own.
# shellcheck disable=SC2016 # Backquotes are in the messages.
# shellcheck source=tests/support/expect.sh
. "$RWC_SOURCE/tests/support/expect.sh"
export XDG_CACHE_HOME=$PWD/cache
spirals=$RWC_SOURCE/examples/demo/spirals.pb

# A name that a shell, rwc or the C compiler could take for something else.
dense='-a "b" $(touch ran).rw'
echo 'rule dense: BiasAdd(MatMul(x,w),b) -> _FusedMatMul' >"./$dense"
expect 0 '4  dense' rwgraph opt "$spirals" -o fused.pb --rules="$dense" --only=dense --verify \
    --dot-before=before.dot --dot-after=after.dot
expect 0 '' test ! -e ran
expect 0 0 bash -c '! grep -c _FusedMatMul before.dot'
expect 0 4 grep -c _FusedMatMul after.dot
expect 0 '(BiasAdd)' rwgraph opt "$spirals" -o again.pb --rules="$dense" --only=dense --trace
expect 0 '' cmp fused.pb again.pb
expect 0 'drwx------' ls -ld cache/rwc
expect 0 '' test "$(find cache/rwc -mindepth 1 | wc -l)" = 1

# The cache goes by content, that of the headers which a .c file includes too.
cat >wide.rw <<'END'
extern fn is_wide(width: int) -> bool
rule wide: BiasAdd(MatMul(x, w), b) if is_wide(dim(w, 1)) -> _FusedMatMul
END
printf '#include <stdint.h>\n#include "limit.h"\n_Bool is_wide(int64_t n) { return n > LIMIT; }\n' >wide.c
echo '#define LIMIT 10' >limit.h
expect 1 'is_wide; give the .c file' rwgraph opt "$spirals" -o out.pb --rules=wide.rw
expect 0 '3  wide' rwgraph opt "$spirals" -o out.pb --rules=wide.rw --rules=wide.c --only=wide
echo '#define LIMIT 0' >limit.h
expect 0 '4  wide' rwgraph opt "$spirals" -o out.pb --rules=wide.rw --rules=wide.c --only=wide
echo '#define LIMIT 100' >limit.h
expect 0 'wide.rw:2: `is_wide(dim(w, 1))` is false' \
    rwgraph explain "$spirals" --rules=wide.rw --rules=wide.c --rule=wide

echo 'int is_wide(float n) { return n > 1; }' >mistyped.c
expect 1 'conflicting types' rwgraph opt "$spirals" -o out.pb --rules=wide.rw --rules=mistyped.c

# A build drops what was used longest ago past 64 MiB, and what an interrupted one left.
truncate -s 40M cache/rwc/old.so cache/rwc/older.so
mkdir cache/rwc/rwc-left && touch cache/rwc/rwc-left/rules.c
touch -d '2 days ago' cache/rwc/old.so cache/rwc/rwc-left
touch -d '3 days ago' cache/rwc/older.so
echo '#define LIMIT 1' >limit.h
expect 0 '4  wide' rwgraph opt "$spirals" -o out.pb --rules=wide.rw --rules=wide.c --only=wide
expect 0 '' test -e cache/rwc/old.so -a ! -e cache/rwc/older.so -a ! -e cache/rwc/rwc-left

# A cache that others can write is not used.
chmod 777 cache/rwc
for library in cache/rwc/*; do echo spoiled >"$library"; done
expect 0 '4  dense' rwgraph opt "$spirals" -o out.pb --rules="$dense" --only=dense
rm -r out.pb cache

# Stock rules come to rest on constants that are not folded.
unfolded=$RWC_SOURCE/tests/rewrite/unfolded.pbtxt
for disabled in cse fold; do
    for fetch in repeated uniform shifted scaled; do
        expect 0 'nodes ->' rwgraph opt "$unfolded" -o once.pb --fetch=$fetch --disable=$disabled --verify
        expect 0 'nodes ->' rwgraph opt once.pb -o twice.pb --fetch=$fetch --disable=$disabled
        expect 0 '' cmp once.pb twice.pb
    done
done

echo 'BiasAdd(x, _) -> x' >wrong.rw
expect 1 'is off by' rwgraph opt "$spirals" -o out.pb --rules=wrong.rw --verify
cat >circle.rw <<'END'
rule there: BiasAdd(x, b) if rank(x) == 2 -> Sub(x, Neg(b))
rule back: Sub(x, b) if rank(b) == 1 -> BiasAdd(x, Neg(b))
END
expect 1 '`there` (circle.rw:1), `back` (circle.rw:2)' rwgraph opt "$spirals" -o out.pb --rules=circle.rw
printf 'op Endless(x) = Neg(Endless(x))\nNeg(Endless(x)) -> x\n  example Neg(Endless(x)) with x: f32[]\n' >endless.rw
expect 1 '0 of 1 rules pass' rwgraph test endless.rw
echo 'BiasAd(x, b) -> x' >typo.rw
expect 1 'typo.rw:1:1: error' rwgraph opt "$spirals" -o out.pb --rules=typo.rw
expect 1 'no-such-cc' env CC=no-such-cc rwgraph opt "$spirals" -o out.pb --rules=wrong.rw
expect 1 'no rule, rule file or pass is named' rwgraph opt "$spirals" -o out.pb --only=nothing
expect 2 'exact, rounding or fast' rwgraph opt "$spirals" -o out.pb --numerics=sloppy
expect 0 '' test ! -e out.pb
expect 2 'expected --rule' rwgraph explain "$spirals"
expect 1 'no node `nowhere`' rwgraph explain "$spirals" --rule=fuse_matmul --at=nowhere

[ $failures = 0 ]
