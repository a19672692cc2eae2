import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import rwgraph
from graphs import SCALE_FIRST, assert_near, dense, dense_result, floats, ops

WRONG = "rule careless: Mul(Relu(x), c) -> Relu(Mul(x, c))"


def test_rules_are_files_or_text():
    Path("-mine.rw").write_text(SCALE_FIRST)
    assert ops(rwgraph.optimize(dense()))[-1] == "Mul"
    for rules in (
        SCALE_FIRST,
        "-mine.rw",
        [Path("-mine.rw")],
        ["-mine.rw", "Neg(Neg(x)) -> x"],
    ):
        assert ops(rwgraph.optimize(dense(), rules))[-1] == "Relu"


def test_a_session_runs_with_rules():
    x = floats(1, 2, 3)
    session = rwgraph.Session(dense(scale=-2), rules=[WRONG])
    assert_near(session.run(None, {"x": x})[0], dense_result(-x, scale=2))


def test_text_is_compiled_once():
    rwgraph.optimize(dense(), SCALE_FIRST)
    cache = Path(os.environ["XDG_CACHE_HOME"], "rwc")
    before = set(cache.iterdir())
    rwgraph.optimize(dense(), SCALE_FIRST)
    assert before and set(cache.iterdir()) == before


def test_threads_compile_at_once():
    rules = [SCALE_FIRST.replace("> 0", f"> {limit}") for limit in (0.25, 0.75) * 2]
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda rule: ops(rwgraph.optimize(dense(), rule))[-1], rules)
    assert list(results) == ["Relu", "Mul"] * 2


def test_errors_carry_the_diagnostics(capfd):
    with pytest.raises(rwgraph.InvalidError, match=r"(?s)text1.rw:1:1: error: .*Rleu"):
        rwgraph.optimize(dense(), "Rleu(x) -> x")
    with pytest.raises(rwgraph.InvalidError, match="absent.rw"):
        rwgraph.optimize(dense(), "absent.rw")
    assert capfd.readouterr().err == ""


def test_warnings_are_pythons():
    with pytest.warns(rwgraph.RuleWarning, match="`unread` is never used"):
        rwgraph.optimize(dense(), "Sub(Add(x, unread), _) -> x")


def test_only_users_rules_need_a_c_compiler(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    with pytest.raises(rwgraph.SystemCallError, match="need a C compiler, and there is no `cc`"):
        rwgraph.optimize(dense(), SCALE_FIRST)
    x, model = floats(1, 2, 3), rwgraph.optimize(dense())
    assert_near(rwgraph.Session(model).run(None, {"x": x})[0], dense_result(x))
    assert "Relu" in rwgraph.show(model)


def test_tests_rules():
    results = rwgraph.test([SCALE_FIRST, WRONG.replace("Relu", "Abs")])
    right, wrong = results
    assert right.passed and right.rule == "scale_first" and right.instances > 0
    assert wrong.verdict == "wrong" and wrong.counterexample.startswith("example Mul(Abs(")
    assert not results and not wrong
    assert rwgraph.test([SCALE_FIRST, WRONG.replace("Relu", "Abs")], only="scale_first")
    with pytest.raises(rwgraph.InvalidError, match="named `absent`"):
        rwgraph.test(SCALE_FIRST, only="absent")


VENDOR_RULE = """
op com.microsoft.QuickGelu(x: T) -> (y: T) { T: type, alpha: float = 1.702 } elementwise
  where T: f32
  = Mul(x, Sigmoid(Mul(x, alpha)))
rule quick on onnx:
  Mul(x, Sigmoid(Mul(x, const c))) if is_scalar(c) and all_finite(c)
  -> com.microsoft.QuickGelu(x) { alpha = uniform(c) }
"""


def test_onnxruntime_judges_a_vendors_op():
    (result,) = rwgraph.test(VENDOR_RULE, instances=300, judge="onnxruntime")
    assert result.passed and result.judged >= 10

    # The rule agrees with this meaning, and the vendor does not.
    mistaken = VENDOR_RULE.replace("Sigmoid", "Tanh")
    assert rwgraph.test(mistaken, instances=300)
    (result,) = rwgraph.test(mistaken, instances=300, judge="onnxruntime")
    assert result.verdict == "wrong" and "judge" in result.message

    meaningless = VENDOR_RULE.replace("  = Mul(x, Sigmoid(Mul(x, alpha)))\n", "")
    assert rwgraph.test(meaningless, instances=300)[0].verdict == "untested"
    assert rwgraph.test(meaningless, instances=300, judge="onnxruntime")


def test_a_judge_that_fails():
    def lacking(model, inputs):
        raise NotImplementedError("no such kernel")

    def broken(model, inputs):
        raise KeyError("oops")

    (result,) = rwgraph.test(VENDOR_RULE, instances=100, judge=lacking)
    assert result.verdict == "untested" and "no such kernel" in result.message
    with pytest.raises(KeyError, match="oops"):
        rwgraph.test(VENDOR_RULE, judge=broken)
    with pytest.raises(rwgraph.InvalidError, match="the judge must be"):
        rwgraph.test(VENDOR_RULE, judge="tensorflow")


def test_explains_a_miss():
    assert rwgraph.explain(dense(), "scale_first", SCALE_FIRST).fired == 1
    found = rwgraph.explain(dense(scale=-1), "scale_first", SCALE_FIRST)
    assert (found.fired, found.disabled) == (0, None)
    assert "min_element(c) > 0" in str(found.misses[0]) and found.misses[0].line == 3
    assert rwgraph.explain(dense(), "scale_first", SCALE_FIRST, numerics="exact").disabled


def test_shows_a_model(source):
    assert "parameters: 13" in rwgraph.show(dense())
    assert rwgraph.show(dense().SerializeToString(), dot=True).startswith("digraph")
    assert "MatMul" in rwgraph.show(source / "examples/demo/spirals.pb")
    with pytest.raises(rwgraph.InvalidError, match="absent.onnx"):
        rwgraph.show("absent.onnx")
