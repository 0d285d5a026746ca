"""Run with `python3 -m unittest discover -s benches/scoring -t benches`."""

import io
import sys
import time
import unittest
from xml.etree import ElementTree

from scoring import chart, running, tables
from scoring.results import Results


def line(row: str, size: str, contender: str, median: float, traffic: int = 0) -> str:
    return f"{row}\t{size}\t{contender}\t{median}\t{median * 0.9}\t{median * 1.2}\t{traffic}"


LINES = [
    "# device: Card",
    line("device-copy", "1", "memcpy", 1, 1000),
    line("dda", "16", "offload", 99),
    line("dda", "16", "offload", 10),
    line("dda", "16", "offload-fast_math", 1),
    line("dda", "16", "jax", 80),
    line("dda", "16", "cupy", 200),
    line("dda", "16", "cuda", 40),
    line("jacobi", "512", "offload", 10, 5000),
    line("jacobi", "512", "numba", 20),
    line("jacobi", "512", "cuda", 2.5),
    line("ep", "B", "offload", 1),
    line("ep", "B", "cuda", 100),
    line("permute57", "0", "offload-ops", 10, 7000),
    line("permute57", "0", "memcpy", 9),
    line("permute57", "1", "offload-ops", 10, 7000),
]


class Rendering(unittest.TestCase):
    def test_summary_uses_the_latest_default_contender_and_only_whole_programs(self) -> None:
        self.assertEqual(
            list(tables.summary(Results.parse(LINES))),
            [
                "permute57, 2 cases: median 80% of memcpy, worst 70% (case 1)",
                "Below 0.98x of the best peer: 1 of 3 cells",
                "Whole programs, geometric mean of 2 cells: 4.00x the best framework",
                "Whole programs, geometric mean of 2 cells: 1.00x hand-written CUDA",
            ],
        )

    def test_a_cell_shows_spread_best_peer_and_share_of_the_limit(self) -> None:
        self.assertIn(
            "| jacobi | 512 | 10.0 | -10% +20% | cuda 2.50 | 0.25x | 50% |",
            tables.as_markdown(Results.parse(LINES)),
        )

    def test_max_is_also_compared_with_cub_and_a_copy(self) -> None:
        times = {"offload": 8, "cub-mapped": 12, "cub": 20}
        results = Results.parse(line("max", "1000", *entry) for entry in times.items())
        self.assertIn("| cub-mapped 12.0 | 1.50x | 20.0 | 2.50x |", tables.as_markdown(results))

    def test_the_chart_labels_each_bar(self) -> None:
        labels = [part.text for part in ElementTree.fromstring(chart.as_svg(Results.parse(LINES)))]
        self.assertLessEqual({"dda 16", "4.00x cuda", "0.25x cuda"}, set(labels))

    def test_a_malformed_line_is_named(self) -> None:
        with self.assertRaisesRegex(ValueError, "7 tab-separated fields, not 'dda 16'"):
            Results.parse(["dda 16"])


class Running(unittest.TestCase):
    def results_of(self, script: str, limit: float) -> Results:
        log = running.Log(io.StringIO())
        process = running.Process("child", [sys.executable, "-uc", script], log, {})
        process.await_rehearsal(time.monotonic() + 60)
        process.finish(limit)
        return Results.parse(log.lines)

    def test_a_crash_keeps_earlier_lines_and_gives_its_cause(self) -> None:
        results = self.results_of(f"print({LINES[2]!r}); raise SystemExit('no GPU')", 60)
        self.assertEqual([cell.row for cell in results.cells], ["dda"])
        self.assertEqual(results.failures, ["# FAILED child: exit status 1. no GPU"])

    def test_a_hang_ends_at_the_limit(self) -> None:
        results = self.results_of("print('# ready'); import signal; signal.pause()", 0.01)
        self.assertEqual(results.failures, ["# FAILED child: still running after 0.01 s"])
