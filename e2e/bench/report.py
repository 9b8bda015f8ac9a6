"""What a scenario returns, and how that becomes a section of the benchmarks page."""

import os
import platform
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from matplotlib.figure import Figure

from e2e.bench.lab import program


@dataclass
class Table:
    columns: list[str]
    rows: list[list[str]]

    def markdown(self):
        lines = [self.columns, ["---"] + ["---:"] * (len(self.columns) - 1), *self.rows]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)


@dataclass
class Target:
    what: str
    measured: float
    bound: float
    unit: str
    at_least: bool = False

    def row(self):
        met = self.measured >= self.bound if self.at_least else self.measured <= self.bound
        digits = 0 if isinstance(self.measured, int) else 2 if self.measured < 10 else 1
        return [
            self.what,
            f"{self.measured:.{digits}f}{self.unit}",
            f"at {'least' if self.at_least else 'most'} {self.bound:g}{self.unit}",
            "yes" if met else "**no**",
        ]


@dataclass
class Result:
    title: str
    method: str
    tables: list[Table]
    targets: list[Target] = field(default_factory=list)
    plot: Figure | None = None


def new_plot(x_label, y_label):
    figure = Figure(figsize=(7.5, 3.8), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    return figure, axes


def bar_plot(y_label, groups, series, label_format):
    """`series` holds, for each contender, a value for each of the groups."""
    figure, axes = new_plot("", y_label)
    width = 0.8 / len(series)
    for index, (contender, values) in enumerate(series.items()):
        places = [group - 0.4 + (index + 0.5) * width for group in range(len(groups))]
        bars = axes.bar(places, values, width * 0.9, label=contender.name, color=contender.colour)
        axes.bar_label(bars, fmt=label_format)
    axes.set_xticks(range(len(groups)), groups)
    columns = len(series) if len(series) <= 4 else 3
    figure.legend(loc="outside upper center", ncols=columns, frameon=False)
    return figure


def publish(page, name, result):
    """Replace the scenario's section of the page, or add one. Returns the section."""
    parts = [f"## {result.title}", result.method, *(table.markdown() for table in result.tables)]
    if result.targets:
        rows = [target.row() for target in result.targets]
        parts.append(Table(["Fairkeel", "Measured", "Target", "Met"], rows).markdown())
    (page.parent / "img").mkdir(parents=True, exist_ok=True)
    if result.plot:
        result.plot.savefig(page.parent / "img" / f"{name}.png")
        parts.append(f"![{result.title}](img/{name}.png)")
    parts.append(f"Measured by `make bench ONLY={name}` on {_machine()}.")
    section = "\n\n".join(parts)

    start, end = f"<!-- bench:{name} -->\n", f"<!-- /bench:{name} -->\n"
    text = page.read_text() if page.exists() else ""
    if start not in text:
        text += f"\n{start}{end}"
    before, after = text[: text.index(start)], text[text.index(end) :]
    page.write_text(f"{before}{start}\n{section}\n\n{after}")
    return section


def _machine():
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    versions = [
        f"{label} {_version(name)}"
        for label, name in (("nginx", "nginx"), ("HAProxy", "haproxy"), ("Redis", "redis-server"))
    ]
    return (
        f"{len(os.sched_getaffinity(0))} cores ({model[1] if model else platform.machine()}), "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, "
        f"{platform.freedesktop_os_release()['PRETTY_NAME']}, with {', '.join(versions)}"
    )


def _version(name):
    done = subprocess.run([program(name), "-v"], capture_output=True, text=True, check=True)
    return re.search(r"\d+\.\d+\.\d+", done.stdout + done.stderr)[0]
