import onnx.parser
import pytest
import rwgraph

MODEL = onnx.parser.parse_model("""
<ir_version: 9, opset_import: ["" : 17, "com.microsoft" : 1, "acme" : 1]>
net (float[n, 2] x, bool p) => (float[n, 2] y, float[n, 2] d) <float[2, 2] w = {1, 2, 3, 4}> {
    [dense] d = MatMul(x, w)
    two = Constant<value = float {2}>()
    g = com.microsoft.Gelu(d)
    u = acme.Twice<gain = 2.0>(g)
    v = acme.Twice<gain = 3.0>(g)
    [choice] y = If(p) <
        then_branch = a () => (float[n, 2] r) { [inner] r = Mul(two, u) },
        else_branch = b () => (float[n, 2] r) { r = acme.Opaque<level = 3>(v) }>
}
<domain: "acme", opset_import: ["" : 17]>
Twice <gain> (a) => (b) { b = Elu<alpha: float = @gain>(a) }
""")


def test_gives_what_the_variables_bound():
    (match,) = rwgraph.find(MODEL, "Gelu(MatMul(x, const w)) let k = dim(w, 1)")
    assert (match.node, match.op, match.graph, match.nodes) == ("g", "Gelu", None, ["dense", "g"])
    assert match["x"] == rwgraph.Value("x", "Placeholder", "x", "f32", [None, 2])
    assert match["k"] == 2


@pytest.mark.parametrize(
    ("pattern", "places"),
    [
        ("Mul(x, 2.0)", [("choice.then_branch", "inner")]),
        ("Opaque(_) { level = 3 }", [("choice.else_branch", "r")]),
        ("acme.Opaque(_) { level = 4 }", []),
        ("Elu(a) if dim(a, 1) == 2", [("Twice", "b")]),
        ("Elu(_) { alpha = 3.0 }", [("Twice", "b")]),
        ("Twice(Gelu)", [(None, "u"), (None, "v")]),
        ("If(_)", [(None, "choice")]),
        ("Constant", [(None, "two")]),
        ("Conv", []),
    ],
)
def test_sees_the_model_as_its_file_has_it(pattern, places):
    assert [(match.graph, match.node) for match in rwgraph.find(MODEL, pattern)] == places


def test_takes_declarations_and_shapes():
    rules, pattern = "fn rows(v: value) = dim(v, 0)", "MatMul(x, _) if rows(x) == 5"
    assert not rwgraph.find(MODEL, pattern, rules)
    assert rwgraph.find(MODEL, pattern, rules, shapes={"x": [5, None]})


def test_points_into_the_pattern():
    with pytest.raises(rwgraph.InvalidError, match="pattern:1:5: error: unknown op `Cnov`"):
        rwgraph.find(MODEL, "Neg(Cnov(x))")


def test_a_rule_sees_the_names_that_are_saved():
    rules = [
        "rule grow exact: onnx.MatMul(x, const w) -> onnx.Gemm(Sin(x), w, 1.0)",
        'rule aimed exact: n:Sin(x) if is_named(n, "Sin*") -> Cos(x)',
    ]
    once = rwgraph.optimize(MODEL, rules)
    assert rwgraph.find(once, "Gemm")
    assert rwgraph.optimize(once, rules) == once
