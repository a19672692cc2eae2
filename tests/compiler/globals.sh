#!/bin/sh
# The compiler's library has no writable static data, where memory could also hide from a leak check.
set -eu
[ -z "${RWC_SANITIZED:-}" ] || exit 77 # Sanitizers add their own.
symbols=$(objdump -t "$RWC_BUILD/compiler/.libs/libcompiler.a")
echo "$symbols" | grep -q workspace_new
# Lemon's tracing is never switched on.
! echo "$symbols" | grep -E ' O (\.t?bss|\.t?data(\.rel(\.local)?)?|\*COM\*)[[:space:]]' | grep -v yyTrace
