#!/bin/sh
# Rules that would blow up are refused; those that only look so stay small; and text stays text.
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

refuses() {
    if "$RWC_BUILD/rwc" big.rw 2>said; then
        echo "accepted, instead of: $1"
        exit 1
    fi
    grep -q "$1" said || { head -c 2000 said; exit 1; }
}

builds() {
    "$RWC_BUILD/rwc" "$1"
    $CC -std=c11 -Wall -Wextra -Werror -fsyntax-only -I"$RWC_SOURCE/runtime/include" rw_rules.c
}

# Writes the template for each number up to a count, with that number for @N and the last for @M.
series() {
    awk -v count="$1" -v template="$2" 'BEGIN {
        for (n = 1; n <= count; n++) {
            text = template; gsub(/@N/, n, text); gsub(/@M/, n - 1, text); printf "%s", text
        }
    }'
}

{ echo 'pattern P0(x) = Neg(x)'; series 60 'pattern P@N(x) = Sub(P@M(x), P@M(x))\n'; } >big.rw
refuses 'more than 4000 parts'
{ series 20000 'fn f@M(x) = f@N(x)\n'; echo 'fn f20000(x) = x'; } >big.rw
refuses 'nested more than 1000 levels'
{ series 20000 'trait t@M = t@N\n'; echo 'trait t20000 = Neg'; } >big.rw
refuses 'nested too deeply'

# Forty commutative ops, and forty optional ones, would each be 2^40 copies.
for op in Mul 'Mul?'; do
    { printf 'Neg('; series 40 "$op("; printf x; series 40 ', _)'; echo ') -> x'; } >wide.rw
    builds wide.rw
    [ "$(wc -c <rw_rules.c)" -lt 100000 ]
done

cat >'odd "name\.rw' <<'END'
## */ " \ ??/
rule odd: # ??/
  Neg(int) # a comment that ends in \
  if is_named(int, "\"); abort(); /* ??/ %s é \\")
  let NULL = int let __LINE_ = NULL
  -> __LINE_
END
builds 'odd "name\.rw'
mv rw_rules.c first.c
builds 'odd "name\.rw'
cmp first.c rw_rules.c

# The C is named after the rule file's words, whatever those clash with.
cat >words.rw <<'END'
extern fn rule_a(rule_a: int, s: int, class: int) -> bool
extern fn fn_twice(a0: int) -> bool
fn twice(m, frame, fn_twice, size_t, linux, _) = m + frame + fn_twice + size_t + linux + _
fn result(result) = if result > 0 then result(result - 1) else 0
fn op(x) = x
rule a: Neg(root) if rule_a(1, 2, 3) and fn_twice(twice(1, 2, 3, 4, 5, 6)) -> Abs(root)
rule a_checks: Exp(OP_Neg) let new_Abs = op(OP_Neg) let __ = result(2) -> Abs(Sub(new_Abs, __))
rule table: Log(Sub(_x, x)) -> Abs(x)
op a.b_c(x)
op a_b.c(x)
a.b_c(x) -> a_b.c(x)
END
builds words.rw
grep -q 'rw_term new_Abs = rw_build(s, OP(op_Abs), 1, (rw_term\[\]){m->root}' rw_rules.c
