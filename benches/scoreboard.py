#!/usr/bin/env python3
"""Times this library and its peers on one GPU, and prints how they compare.

It runs our benchmarks (scripts/pack benches, or a newer dist/scoreboard), the CUDA peers
(make -C benches/peers/cuda) and the Python peers, and appends every measurement to a file,
which --from renders again with no GPU.
"""

import argparse
import sys
from pathlib import Path

from scoring import chart, running, tables
from scoring.results import Results


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", help="rows or families, such as max, dda or stream (default: all)")
    add(
        "--contenders",
        type=lambda names: names.split(","),
        default=running.PROGRAMS,
        metavar="A,B",
        help=f"which to run (default: {','.join(running.PROGRAMS)})",
    )
    add("--out", type=Path, default=Path("scoreboard.tsv"), help="default: %(default)s")
    add("--limit", type=float, default=180, help="seconds per process (default: %(default)s)")
    add("--rounds", type=int, default=5, help="of the smallest cells (default: %(default)s)")
    add(
        "--from",
        dest="saved",
        nargs="+",
        type=Path,
        metavar="FILE",
        help="run nothing, and read these; of two lines for the same thing, the later counts",
    )
    add("--all", action="store_true", help="list every contender's time, not just the best peer's")
    add("--markdown", type=Path, metavar="FILE", help="also write the tables as Markdown")
    add("--svg", type=Path, metavar="FILE", help="also draw the ratios as a chart")
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.contenders if name not in running.PROGRAMS]:
        parser.error(f"{unknown[0]} is not one of the contenders: {', '.join(running.PROGRAMS)}")
    return arguments


def collect(arguments: argparse.Namespace) -> Results:
    if arguments.saved:
        lines = [line for path in arguments.saved for line in path.read_text().splitlines()]
        return Results.parse(lines, arguments.rows)
    with arguments.out.open("a") as file:
        log = running.Log(file)
        running.run(arguments.contenders, arguments.rows, arguments.limit, arguments.rounds, log)
    return Results.parse(log.lines, arguments.rows)


def main() -> int:
    arguments = parse_arguments()
    try:
        results = collect(arguments)
        for failure in results.failures:
            print(failure[:240])
        if not results.cells:
            sys.exit("scoreboard: there is no measurement of the chosen rows")
        print(tables.as_text(results, every_contender=arguments.all))
        if arguments.markdown:
            arguments.markdown.write_text(tables.as_markdown(results), encoding="utf-8")
        if arguments.svg:
            arguments.svg.write_text(chart.as_svg(results), encoding="utf-8")
    except (OSError, ValueError) as error:
        sys.exit(f"scoreboard: {error}")
    return 1 if results.failures and not arguments.saved else 0


if __name__ == "__main__":
    sys.exit(main())
