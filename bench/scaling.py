#!/usr/bin/env python3
"""Times each subcommand and each call of the library on inputs of awkward shapes, at one size and
at ten times that. A row has the CPU time at both, their ratio, and the larger run's peak memory.
Work that grows as its input does has a ratio of about 10. Less than 1 ms counts as 1.

    make bench/calls && bench/scaling.py --build=.
"""

import argparse
import functools
import os
import re
import struct
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

FLOAT, INT32, STRING, INT64, BOOL = 1, 3, 7, 7, 9  # The last two are ONNX's.
CPU_SECONDS = 10  # A run is stopped after as many.
Message = bytes | str | int


def varint(number: int) -> bytes:
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


def field(number: int, *values: Message) -> bytes:
    """A protobuf field, once for each value."""
    encoded = []
    for value in values:
        data = value.encode() if isinstance(value, str) else value
        if isinstance(data, int):
            encoded.append(varint(number << 3) + varint(data))
        else:
            encoded.append(varint(number << 3 | 2) + varint(len(data)) + data)
    return b"".join(encoded)


def attr(name: str, kind: int, value: Message) -> bytes:
    return field(5, field(1, name) + field(2, field(kind, value)))


def dims(*sizes: int) -> bytes:
    return field(2, *(field(1, size) for size in sizes))


def floats(seed: int, count: int = 16) -> bytes:
    return struct.pack(f"{count}f", *(1 / (2 + seed + i) for i in range(count)))


TYPED, SQUARE = attr("T", 6, FLOAT), dims(4, 4)


class Graph:
    """A GraphDef, whose values are all f32[4,4] unless a shape says otherwise."""

    suffix = ".pb"

    def __init__(self) -> None:
        self.nodes: list[bytes] = []
        self.functions: list[bytes] = []
        self.scope = "n"

    def op(self, op: str, *inputs: str, attrs: bytes = TYPED) -> str:
        name = f"{self.scope}{len(self.nodes)}"
        self.nodes.append(field(1, name) + field(2, op) + field(3, *inputs) + attrs)
        return name

    def input(self) -> str:
        return self.op("Placeholder", attrs=attr("dtype", 6, FLOAT) + attr("shape", 7, SQUARE))

    def constant(self, data: bytes = b"", shape: bytes = SQUARE, dtype: int = FLOAT) -> str:
        tensor = field(1, dtype) + field(2, shape) + (data or field(4, floats(len(self.nodes))))
        return self.op("Const", attrs=attr("dtype", 6, dtype) + attr("value", 8, tensor))

    def concat(self, *parts: str) -> str:
        axis = self.constant(field(7, 1), b"", INT32)
        return self.op("ConcatV2", *parts, axis, attrs=TYPED + attr("N", 3, len(parts)))

    def function(self, op: str) -> str:
        """Declares f(x) = op(x), where `op` is Sin or a function."""
        name, (x, y) = f"f{len(self.functions)}", (field(1, v) + field(3, FLOAT) for v in "xy")
        node = field(1, "z") + field(2, op) + field(3, "x") + TYPED * (op == "Sin")
        node += attr("_output_shapes", 1, field(7, SQUARE))
        signature = field(1, name) + field(2, x) + field(3, y)
        returns = field(1, "y") + field(2, "z:y:0")
        self.functions.append(field(1, signature) + field(3, node) + field(4, returns))
        return name

    def call(self, function: str, x: str) -> str:
        types = b"".join(attr(name, 1, field(6, FLOAT)) for name in ("Tin", "Tout"))
        return self.op("PartitionedCall", x, attrs=types + attr("f", 10, field(1, function)))

    def encoded(self) -> bytes:
        library = field(2, field(1, *self.functions))
        return field(1, *self.nodes) + library + field(4, field(1, 1200))

    def save(self, path: Path) -> None:
        path.write_bytes(self.encoded())


def crc(data: bytes, state: int = 0xFFFFFFFF) -> int:
    table = crc_table()
    for byte in data:
        state = table[(state ^ byte) & 255] ^ state >> 8
    return state


@functools.cache
def crc_table() -> list[int]:
    table = list(range(256))
    for _ in range(8):
        table = [entry >> 1 ^ 0x82F63B78 * (entry & 1) for entry in table]
    return table


def masked(state: int) -> bytes:
    """A checksum as a checkpoint holds it."""
    state ^= 0xFFFFFFFF
    return struct.pack("<I", ((state >> 15 | state << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def table_block(entries: Sequence[tuple[bytes, bytes]]) -> bytes:
    block = b"".join(b"\0" + varint(len(k)) + varint(len(v)) + k + v for k, v in entries) + bytes(5)
    return block + masked(crc(block))


class SavedModel(Graph):
    """The signature has each placeholder and each of `outputs`."""

    suffix = ""

    def __init__(self) -> None:
        super().__init__()
        self.inputs: list[str] = []
        self.outputs: list[str] = []
        self.assignments: list[str] = []
        self.entries = [(b"", field(1, 1))]
        self.data = bytearray()

    def input(self) -> str:
        self.inputs.append(super().input())
        return self.inputs[-1]

    def variable(self, rows: int) -> str:
        shape, key = dims(rows, 4), f"v{len(self.entries):08}"
        name = self.op("VariableV2", attrs=attr("dtype", 6, FLOAT) + attr("shape", 7, shape))
        texts = [self.constant(field(8, text), dims(1), STRING) for text in (key, "")]
        saved = self.op("RestoreV2", texts[0], *texts, attrs=attr("dtypes", 1, field(6, FLOAT)))
        self.assignments.append("^" + self.op("Assign", name, saved))
        (common, state), own = shared_rows(rows - 1), floats(len(self.entries), 4)
        entry = field(1, FLOAT) + field(2, shape) + field(4, len(self.data)) + field(5, 16 * rows)
        self.entries.append((key.encode(), entry + b"\x35" + masked(crc(own, state))))
        self.data += common + own
        return name

    def save(self, path: Path) -> None:
        saver = field(3, self.op("NoOp", *self.assignments, attrs=b""))
        signature = b"".join(
            field(number, field(1, f"key_{name}") + field(2, field(1, name) + field(2, FLOAT)))
            for number, names in ((1, self.inputs), (2, self.outputs))
            for name in names
        )
        meta = field(1, field(4, "serve")) + field(2, self.encoded()) + field(3, saver)
        meta += field(5, field(1, "serving_default") + field(2, signature))
        (path / "variables").mkdir(parents=True)
        (path / "saved_model.pb").write_bytes(field(2, meta))
        entries = table_block(self.entries)
        handles = table_block([(b"w", varint(0) + varint(len(entries) - 5))])
        footer = (bytes(2) + varint(len(entries)) + varint(len(handles) - 5)).ljust(40, b"\0")
        index = entries + handles + footer + bytes.fromhex("57fb808b247547db")
        (path / "variables/variables.index").write_bytes(index)
        (path / "variables/variables.data-00000-of-00001").write_bytes(self.data)


@functools.cache
def shared_rows(rows: int) -> tuple[bytes, int]:
    return floats(0, 4 * rows), crc(floats(0, 4 * rows))


class Onnx:
    suffix = ".onnx"

    def __init__(self) -> None:
        self.parts: list[bytes] = []
        self.functions: list[bytes] = []
        self.count = 0

    def name(self) -> str:
        self.count += 1
        return f"v{self.count}"

    def op(self, op: str, *inputs: str, rest: bytes = b"") -> str:
        name = self.name()
        self.parts.append(field(1, field(1, *inputs) + field(2, name) + field(4, op) + rest))
        return name

    def declare(self, name: str, number: int, dtype: int = FLOAT) -> str:
        shape = field(1, field(1, 4), field(1, 4)) if dtype == FLOAT else b""
        tensor = field(1, field(1, dtype) + field(2, shape))
        self.parts.append(field(number, field(1, name) + field(2, tensor)))
        return name

    def input(self, dtype: int = FLOAT) -> str:
        return self.declare(self.name(), 11, dtype)

    def output(self, name: str) -> None:
        self.declare(name, 12)

    def constant(self) -> str:
        name = self.name()
        tensor = field(1, 4, 4) + field(2, FLOAT) + field(8, name) + field(9, floats(self.count))
        self.parts.append(field(5, tensor))
        return name

    def branch(self, condition: str, *bodies: Callable[[], str]) -> str:
        outer, attrs = self.parts, b""
        for name, body in zip(("then_branch", "else_branch"), bodies, strict=True):
            self.parts = [field(2, name)]
            self.output(body())
            attrs += field(5, field(1, name) + field(6, b"".join(self.parts)) + field(20, 5))
        self.parts = outer
        return self.op("If", condition, rest=attrs)

    def call(self, x: str) -> str:
        """Of a function of its own."""
        name, node = "F" + self.name(), field(1, "x") + field(2, "y") + field(4, "Sin")
        body = field(4, "x") + field(5, "y") + field(7, node) + field(9, field(2, 17))
        self.functions.append(field(1, name) + body + field(10, "own"))
        return self.op(name, x, rest=field(7, "own"))

    def save(self, path: Path) -> None:
        opsets = field(8, field(2, 17), field(1, "own") + field(2, 1))
        graph = field(7, field(2, "main") + b"".join(self.parts))
        path.write_bytes(field(1, 8) + graph + opsets + field(25, *self.functions))


def chain(count: int, first: str, link: Callable[[str], str]) -> str:
    return functools.reduce(lambda value, _: link(value), range(count), first)


# Each shape has about `n` nodes.


def many_inputs(g: Graph, n: int) -> None:
    g.concat(*(g.input() for _ in range(n)))


def many_outputs(g: Graph, n: int) -> None:
    x = g.input()
    for _ in range(n // 2):
        g.op("Mul", x, g.constant())


def fusable_chain(g: Graph, n: int) -> None:
    x = g.input()
    chain(n, x, lambda value: g.op("Mul", value, x))


def dense_layers(g: Graph, n: int) -> None:
    chain(n // 3, g.input(), lambda x: g.op("Relu", g.op("MatMul", x, g.constant())))


def sibling_layers(g: Graph, n: int) -> None:
    x = g.input()
    g.concat(*(g.op("Relu", g.op("MatMul", x, g.constant())) for _ in range(n // 3)))


def wide_sum(g: Graph, n: int) -> None:
    x = g.input()
    terms = [g.op("Neg", g.op("Mul", x, g.constant())) for _ in range(n // 3)]
    g.op("AddN", *terms, attrs=TYPED + attr("N", 3, len(terms)))


def nested_concats(g: Graph, n: int) -> None:
    x = g.input()
    g.concat(*(g.concat(g.op("Atan2", x, g.constant()), x) for _ in range(n // 4)))


def wide_split(g: Graph, n: int) -> None:
    whole, axis = g.concat(*[g.input()] * n), g.constant(field(7, 0), b"", INT32)
    turned = g.op("Transpose", whole, g.constant(field(7, 1, 0), dims(2), INT32))
    split = g.op("Split", axis, turned, attrs=TYPED + attr("num_split", 3, n // 2))
    g.concat(*(g.op("Identity", f"{split}:{n // 2 - 1 - i}") for i in range(n // 2)))


def small_constants(g: Graph, n: int) -> None:
    g.op("Sin", g.concat(g.input(), *(g.op("Neg", g.constant()) for _ in range(n // 2))))


def sparse_constants(g: Graph, n: int) -> None:
    """They differ only in the middle."""
    middles = (field(4, bytes(4096) + floats(i, 4) + bytes(4080)) for i in range(n // 10))
    x = g.input()
    g.concat(*(g.op("MatMul", g.constant(middle, dims(512, 4)), x) for middle in middles))


def repeated_constants(g: Graph, n: int) -> None:
    """These grow in size, not in number."""
    values = [g.constant(field(5, floats(i, 1)), dims(100 * n, 4)) for i in range(2)]
    g.op("MatMul", g.op("Mul", *values), g.input())


def many_functions(g: Graph, n: int) -> None:
    chain(n // 3, g.input(), lambda x: g.call(g.function("Sin"), x))


def nested_calls(g: Graph, n: int) -> None:
    g.call(chain(n // 3, "Sin", g.function), g.input())


def many_attributes(g: Graph, n: int) -> None:
    """So do their lists."""
    extra, x = b"".join(attr(f"_hint{i}", 3, i) for i in range(n // 50)), g.input()
    chain(100, x, lambda v: g.op("Sub", *(g.op("Sin", v, attrs=TYPED + extra) for _ in "ab")))


def long_names(g: Graph, n: int) -> None:
    """And their names."""
    g.scope = "scope/" * (n // 50)
    dense_layers(g, 3000)


def control_edges(g: Graph, n: int) -> None:
    x = g.input()
    check = functools.partial(g.op, "CheckNumerics", x, attrs=TYPED + attr("message", 2, ""))
    barrier = g.op("NoOp", *("^" + check() for _ in range(n // 2)), attrs=b"")
    chain(n // 4, x, lambda value: g.op("Sin", value, "^" + barrier, "^" + check()))


def many_variables(g: SavedModel, n: int) -> None:
    g.outputs = [chain(n // 3, g.input(), lambda x: g.op("MatMul", x, g.variable(4)))]


def large_checkpoint(g: SavedModel, n: int) -> None:
    x = g.input()
    g.outputs = [g.op("MatMul", g.variable(1 << 14), x) for _ in range(n // 100)]


def wide_signature(g: SavedModel, n: int) -> None:
    g.outputs = [g.call(g.function("Sin"), g.input()) for _ in range(n // 4)]


def onnx_interface(g: Onnx, n: int) -> None:
    for _ in range(n // 3):
        g.output(g.op("Add", g.input(), g.declare(g.constant(), 11)))


def onnx_subgraphs(g: Onnx, n: int) -> None:
    condition = g.input(BOOL)

    def link(x: str) -> str:
        return g.branch(condition, lambda: g.op("Sin", x), lambda: g.op("Cos", x))

    g.output(chain(n // 5, g.input(), link))


def onnx_captures(g: Onnx, n: int) -> None:
    x, weights = g.input(), [g.constant() for _ in range(n // 4)]
    bodies = (lambda: g.op("Sum", x, *weights), lambda: g.op("Max", x, *weights))
    g.output(g.branch(g.input(BOOL), *bodies))


def onnx_nesting(g: Onnx, n: int) -> None:
    """Branches on a constant, 30 deep."""
    true = field(5, field(1, "value") + field(5, field(2, BOOL) + field(5, 1)) + field(20, 4))

    def level(depth: int, x: str) -> str:
        x = chain(n // 30, x, lambda value: g.op("Sin", value))
        bodies = (lambda: level(depth - 1, x), lambda: g.op("Cos", x))
        return g.branch(g.op("Constant", rest=true), *bodies) if depth else x

    g.output(level(30, g.input()))


def onnx_functions(g: Onnx, n: int) -> None:
    g.output(chain(n // 3, g.input(), g.call))


SHAPES: list[Callable[..., None]] = [
    *(many_inputs, many_outputs, fusable_chain, dense_layers, sibling_layers, wide_sum, wide_split),
    *(small_constants, sparse_constants, repeated_constants, many_functions, nested_calls),
    nested_concats,
    *(many_attributes, long_names, control_edges, many_variables, large_checkpoint, wide_signature),
    *(onnx_interface, onnx_subgraphs, onnx_captures, onnx_nesting, onnx_functions),
]
GRAPH_COMMANDS = [
    "rwgraph convert {} -o out{suffix}",
    "rwgraph convert {} -o out.pbtxt",
    "rwgraph convert out.pbtxt -o folder",
    "rwgraph show {}",
    "rwgraph show {} --dot",
    "rwgraph opt {} -o out{suffix}",
    "rwgraph opt {} -o out{suffix} --target=native",
    "rwgraph opt {} -o out{suffix} --enable=scoped_allocator --numerics=fast --trace",
    "rwgraph opt {} -o out{suffix} --verify",
    "rwgraph explain {} --rule=fuse_activation",
    "rwgraph find {} n:_ --json",
    "rwgraph find {} f:elementwise+(_) --count",
    "rwgraph find {} MatMul|Mul|Add(same(x),_)... --count",
    "rwgraph channels {} --json",
    "rwgraph prune {} -o out{suffix} --keep-flops=0.5",
    "rwgraph bench {} --seconds=0.001 --threads=1",
    "bench/calls {} out{suffix}",
]
RULE_COMMANDS = ["rwc {}", "rwc --format {}", "rwgraph test {}", "rwgraph ops --rules={}"]
Figures = dict[str, tuple[float, float]]  # By label: CPU seconds and peak megabytes.


def run(build: Path, command: str, folder: Path) -> Iterator[tuple[str, tuple[float, float]]]:
    """GNU time stands between, or the peak would be this script's."""
    program, *words = command.split()
    limit = ["time", "--format=%M", "prlimit", f"--cpu={CPU_SECONDS}", "--core=0"]
    with (folder / "log").open("w+") as log:
        line = [*limit, str(build / program), *words]
        cache = os.environ | {"XDG_CACHE_HOME": str(folder)}
        with subprocess.Popen(line, cwd=folder, env=cache, stdout=log, stderr=log) as process:
            _, status, usage = os.wait4(process.pid, 0)
        log.seek(0)
        lines = log.read().splitlines()
    peak = int(lines[-1]) / 1000
    label = re.sub(r" (-o )?(in|out)(\.pb|\.onnx|\.rw)?(?= |$)", "", command)
    yield label + " (failed)" * bool(status), (usage.ru_utime + usage.ru_stime, peak)
    for call, seconds in (line.split() for line in lines if re.fullmatch(r"rw_\S+ [\d.]+", line)):
        yield call, (float(seconds), peak)


def measure(shape: Callable[..., None] | None, size: int, options: argparse.Namespace) -> Figures:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(options.keep or name, f"{shape.__name__ if shape else 'rules'}{size}")
        folder.mkdir(parents=True)
        if shape:
            graph = shape.__annotations__["g"]()
            shape(graph, size)
            suffix, commands = graph.suffix, GRAPH_COMMANDS
            graph.save(folder / f"in{suffix}")
        else:
            suffix, commands = ".rw", RULE_COMMANDS
            rules = (f"Mul(Neg(x), {i + 2}.0) -> Mul(x, -{i + 2}.0)\n" for i in range(size // 500))
            (folder / "in.rw").write_text("".join(rules))
        figures: Figures = {}
        for command in commands:
            if re.search(options.commands, command) and not (
                suffix == ".onnx" and "txt" in command
            ):
                line = command.format(f"in{suffix}", suffix=suffix)
                figures |= run(options.build.resolve(), line, folder)
        return figures


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("shapes", nargs="?", default="", help="a pattern for the shapes to try")
    parser.add_argument("--commands", default="", help="a pattern for the commands to try")
    parser.add_argument("--build", type=Path, default=Path("build"), help="where the programs are")
    parser.add_argument("--size", type=int, default=3000, help="the smaller (%(default)s)")
    parser.add_argument("--least", type=float, default=20, help="leave out rows of fewer ms (20)")
    parser.add_argument("--keep", metavar="FOLDER", help="leave the inputs there")
    options = parser.parse_args()
    print("| input | command or call | ms | ms at ten times | ratio | peak MB |")
    print("|---|---|--:|--:|--:|--:|")
    for shape in [*SHAPES, None]:
        name = shape.__name__ if shape else "rules"
        if not re.search(options.shapes, name):
            continue
        small, large = (measure(shape, options.size * times, options) for times in (1, 10))
        for label, (seconds, peak) in large.items():
            before = small.get(label, small.get(label.removesuffix(" (failed)"), (seconds, 0)))[0]
            figures = [1e3 * before, 1e3 * seconds, seconds / max(before, 1e-3), peak]
            if 1e3 * seconds >= options.least or "failed" in label:
                print(f"| {name} | {label} |", *(f"{x:.0f} |" for x in figures), flush=True)


if __name__ == "__main__":
    main()
