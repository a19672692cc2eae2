#!/bin/sh
# Times rwc on many rules, the C compiler on what rwc writes, and a rewrite that carries rules which
# never fire. Run it in the build folder; each figure is the least of several runs.
#
#     compiler.sh [rwc] [cc] [idle]
set -eu
build=$PWD
headers=$(cd "$(dirname "$0")/../runtime/include" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Rules of five kinds, rooted at the ops that networks are made of. The last two kinds match those
# networks' ops all the way down, and fail only on a number or a guard.
write_rules() {
    awk -v count="$1" 'BEGIN {
        common = split("AddV2 Mul Sub MatMul BiasAdd Maximum", roots)
        rare = split("Abs Acos Asin Atan Ceil Cos Cosh Elu Erf Exp Expm1 Floor Log Log1p Neg Rint " \
                     "Selu Sign Sin Sinh Softplus Softsign Tan", ops)
        for (n = 0; n < count; n++) {
            k = int(n / 5)
            root = roots[k % common + 1]; k = int(k / common)
            a = ops[k % rare + 1]; b = ops[int(k / rare) % rare + 1]; c = ops[int(k / rare ^ 2) + 1]
            printf "rule r%d priority %d: ", n, n % 5
            if (n % 5 == 0) printf "%s(%s(%s(%s(x))), y) -> Atan2(x, y)\n", root, a, b, c
            if (n % 5 == 1) printf "%s(%s(x), %s(y)) if rank(y) == 2 -> Pow(x, %s(y))\n", root, a, b, c
            if (n % 5 == 2) printf "%s(%s(%s(x, const c))) if size(c) == %d -> Pow(x, c)\n", a, b, root, n
            if (n % 5 == 3) printf "%s(Relu(x), %d.5) -> Atan2(x, %d)\n", root, n, n
            if (n % 50 == 4) printf "Relu(%s(x, y)) if dim(y, 0) == %d -> Pow(x, y)\n", root, n + 99
            else if (n % 5 == 4) printf "%s(Relu(x), Pow(%s(y), %d)) -> Atan2(x, y)\n", root, a, n
        }
    }' >"rules$1.rw"
}

# Blocks of a product, a bias, an activation, a scale and a residual sum.
write_graph() {
    awk -v blocks="$1" 'function node(name, op, a, b) {
        printf "node { name: \"%s\" op: \"%s\" input: \"%s\" %s attr { key: \"T\" value { type: DT_FLOAT } } }\n",
            name, op, a, b ? "input: \"" b "\"" : ""
    }
    function constant(name, shape) {
        printf "node { name: \"%s\" op: \"Const\" attr { key: \"dtype\" value { type: DT_FLOAT } } " \
            "attr { key: \"value\" value { tensor { dtype: DT_FLOAT tensor_shape { %s } float_val: 0.3 } } } }\n",
            name, shape
    }
    BEGIN {
        printf "node { name: \"y0\" op: \"Placeholder\" attr { key: \"dtype\" value { type: DT_FLOAT } } " \
            "attr { key: \"shape\" value { shape { dim { size: 2 } dim { size: 8 } } } } }\n"
        constant("w", "dim { size: 8 } dim { size: 8 }"); constant("b", "dim { size: 8 }"); constant("s", "")
        for (n = 1; n <= blocks; n++) {
            node("m" n, "MatMul", "y" (n - 1), "w"); node("a" n, "BiasAdd", "m" n, "b")
            node("r" n, "Relu", "a" n); node("s" n, "Mul", "r" n, "s"); node("y" n, "Maximum", "s" n, "y" (n - 1))
        }
    }' >graph.pbtxt
    "$build/rwgraph" convert graph.pbtxt -o "graph$1.pb"
}

milliseconds() {
    runs=$1 least=
    shift
    for _ in $(seq "$runs"); do
        start=$(date +%s%N)
        "$@" >log 2>&1 || { cat log >&2; exit 1; }
        took=$((($(date +%s%N) - start) / 1000000))
        [ -n "$least" ] && [ "$least" -le "$took" ] || least=$took
    done
    echo "$least"
}

time_rwc() {
    for count in 1000 10000 20000; do
        write_rules $count
        echo "rwc, $count rules: $(milliseconds 3 "$build/rwc" rules$count.rw) ms"
    done
}

time_cc() {
    write_rules 1000
    "$build/rwc" rules1000.rw
    echo "${CC:-cc} -O2, 1000 rules: $(milliseconds 1 "${CC:-cc}" -O2 -I"$headers" -c rw_rules.c) ms"
}

# What a graph of one block takes is the cost of starting up and of loading the rules.
rewrite_time() {
    large=$(milliseconds 5 "$build/rwgraph" opt graph40000.pb -o out.pb "$@")
    echo $((large - $(milliseconds 5 "$build/rwgraph" opt graph1.pb -o out.pb "$@")))
}

time_idle() {
    write_rules 1000
    write_graph 1
    write_graph 40000
    without=$(rewrite_time)
    with=$(rewrite_time --rules=rules1000.rw)
    echo "200,000 nodes: $without ms; with 1000 rules that do not fire: $with ms," \
        "$((100 * with / without - 100))% more"
}

[ $# -gt 0 ] || set -- rwc cc idle
for part; do
    "time_$part"
done
