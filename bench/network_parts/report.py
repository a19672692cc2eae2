"""Tables in Markdown, and the chart."""

import statistics
from collections.abc import Callable
from pathlib import Path

from .job import OURS, PEERS, Figures

Table = dict[str, dict[str, Figures]]  # By model, then by runtime.

# Below this, much of a peer's time is its call from Python, which rwgraph does not pay.
SHORT_MS = 0.1


def lead(row: dict[str, Figures], prefix: str = "") -> float | None:
    """How many times as fast we are as the fastest peer whose name starts so."""
    times = [
        each.median_ms for name, each in row.items() if name != OURS and name.startswith(prefix)
    ]
    return min(times) / row[OURS].median_ms if times else None


def number(value: float | None) -> str:
    return "" if value is None else f"{value:.0f}" if value >= 100 else f"{value:#.3g}"


def print_rows(title: str, rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    print(f"\n{title}\n")
    for first, *rest in [rows[0], rule, *rows[1:]]:
        print("|", " | ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]), "|")


def rows_of(table: Table, figure: Callable[[Figures], float]) -> list[list[str]]:
    names = [name for name in [OURS, *PEERS] if any(name in row for row in table.values())]
    return [["model", *names]] + [
        [model, *(number(figure(row[name])) if name in row else "" for name in names)]
        for model, row in table.items()
    ]


def mean_lead(rows: list[dict[str, Figures]], prefix: str) -> str:
    leads = [ratio for row in rows if (ratio := lead(row, prefix))]
    return number(statistics.geometric_mean(leads) if leads else None)


def print_times(threads: int, table: Table) -> None:
    rows, prefixes = rows_of(table, lambda each: each.median_ms), ["", "tensorflow"]
    gap = [""] * (len(rows[0]) - 1)
    rows[0] += ["x fastest", "x TensorFlow"]
    for cells, row in zip(rows[1:], table.values(), strict=True):
        cells += [number(lead(row, prefix)) for prefix in prefixes]
    every = list(table.values())
    rows.append(["geometric mean", *gap, *(mean_lead(every, prefix) for prefix in prefixes)])
    long = [row for row in every if row[OURS].median_ms >= SHORT_MS]
    if 0 < len(long) < len(every):
        means = (mean_lead(long, prefix) for prefix in prefixes)
        rows.append([f"of those over {SHORT_MS} ms", *gap, *means])
    print_rows(f"Median ms of a run, on {threads} thread{'s' * (threads != 1)}", rows)


def print_first_runs(table: Table) -> None:
    print_rows("ms from the file to the first result", rows_of(table, lambda each: each.cold_ms))
    print_rows("Peak MB of the process", rows_of(table, lambda each: each.peak_mb))
    print_rows(
        "Of that, MB added since the runtime was imported or started",
        rows_of(table, lambda each: each.peak_mb - each.start_mb),
    )
    print_rows("Error, in millionths of the range", rows_of(table, lambda each: 1e6 * each.error))


def draw_chart(results: dict[int, Table], path: Path) -> None:
    from matplotlib.figure import Figure

    models = list(next(iter(results.values())))
    figure = Figure(figsize=(7, 1.2 + 0.45 * len(models)), layout="constrained")
    axes, height = figure.subplots(), 0.8 / len(results)
    for order, (threads, table) in enumerate(results.items()):
        bars = axes.barh(
            [place - 0.4 + (order + 0.5) * height for place in range(len(models))],
            [lead(table[model]) or 0 for model in models],
            height,
            label=f"{threads} thread{'s' * (threads != 1)}",
        )
        axes.bar_label(bars, fmt="%.2f", padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_yticks(range(len(models)), models, parse_math=False)
    axes.invert_yaxis()
    axes.set_xlabel("times as fast as the fastest peer on each model")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(results), frameon=False)
    figure.savefig(path)
