"""The results as plain text and as Markdown."""

from collections.abc import Iterator
from statistics import geometric_mean, median

from scoring.results import (
    COUNTED_ROWS,
    FRAMEWORKS,
    HAND_WRITTEN,
    SUITES,
    WHOLE_PROGRAMS,
    Cell,
    Measurement,
    Results,
)

Table = list[list[str]]
BEHIND = 0.98
"""A ratio below this is a loss, not noise."""


def microseconds(value: float) -> str:
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def named_time(entry: Measurement | None) -> str:
    return f"{entry.contender} {microseconds(entry.median)}" if entry else ""


def ratio(value: float | None) -> str:
    return f"{value:.2f}x" if value else ""


def our_columns(cell: Cell) -> list[str]:
    if not (ours := cell.ours):
        return ["", ""]
    spread = f"-{1 - ours.least / ours.median:.0%} +{ours.most / ours.median - 1:.0%}"
    return [microseconds(ours.median), spread]


def cub_columns(cell: Cell) -> list[str]:
    cub = cell.measurements.get("cub") if cell.row in COUNTED_ROWS else None
    return [microseconds(cub.median), ratio(cell.speedup(cub))] if cub else ["", ""]


def main_table(results: Results, *, every_contender: bool) -> Table:
    peers = ["best peer, us", "ratio", "of limit", "cub + copy, us", "ratio"]
    table = [["row", "size", "ours, us", "spread", *peers, "also"]]
    for cell in results.cells:
        if cell.row in SUITES:
            continue
        peer, share = cell.best_peer, results.share_of_limit(cell)
        others = [
            named_time(entry).removeprefix("offload-")
            for entry in cell.measurements.values()
            if entry not in (cell.ours, peer) and (every_contender or entry.is_ours)
        ]
        against = [named_time(peer), ratio(cell.speedup(peer)), f"{share:.0%}" if share else ""]
        against += cub_columns(cell)
        table.append([cell.row, cell.size, *our_columns(cell), *against, ", ".join(others)])
    return table


def program_table(results: Results) -> Table:
    """The cells behind the two means."""
    table = [["program", "size", "best framework, us", "ratio", "hand-written, us", "ratio"]]
    for cell in results.cells:
        peers = cell.best_of(FRAMEWORKS), cell.best_of(HAND_WRITTEN)
        if cell.row in WHOLE_PROGRAMS and any(peers):
            columns = [text for p in peers for text in (named_time(p), ratio(cell.speedup(p)))]
            table.append([cell.row, cell.size, *columns])
    return table


def summary(results: Results) -> Iterator[str]:
    for suite in SUITES:
        cases = [cell for cell in results.cells if cell.row == suite]
        shares = {cell.size: share for cell in cases if (share := results.share_of_memcpy(cell))}
        if shares:
            worst = min(shares, key=shares.__getitem__)
            yield (
                f"{suite}, {len(shares)} cases: median {median(shares.values()):.0%} of memcpy, "
                f"worst {shares[worst]:.0%} (case {worst})"
            )

    single = [cell for cell in results.cells if cell.row not in SUITES]
    if ratios := [value for cell in single if (value := cell.speedup(cell.best_peer))]:
        losses = sum(value < BEHIND for value in ratios)
        yield f"Below {BEHIND}x of the best peer: {losses} of {len(ratios)} cells"

    programs = [cell for cell in results.cells if cell.row in WHOLE_PROGRAMS]
    for peers, label in (FRAMEWORKS, "the best framework"), (HAND_WRITTEN, "hand-written CUDA"):
        if ratios := [value for cell in programs if (value := cell.speedup(cell.best_of(peers)))]:
            mean = ratio(geometric_mean(ratios))
            yield f"Whole programs, geometric mean of {len(ratios)} cells: {mean} {label}"


def caption(results: Results) -> str:
    text = f"Median wall-clock microseconds on {results.device}."
    if results.copy:
        rate = results.copy.bytes_per_microsecond / 1000
        text += f" The limit is a large device copy: {rate:.0f} GB/s."
    return text


def filled_tables(results: Results, *, every_contender: bool) -> Iterator[Table]:
    for table in main_table(results, every_contender=every_contender), program_table(results):
        columns = [column for column in zip(*table, strict=True) if any(column[1:])]
        if columns:
            yield [list(line) for line in zip(*columns, strict=True)]


def aligned(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(" ".join(map(str.ljust, line, widths)).rstrip() for line in table)


def piped(table: Table) -> str:
    header, *body = table
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *body])


def as_text(results: Results, *, every_contender: bool) -> str:
    tables = filled_tables(results, every_contender=every_contender)
    return "\n\n".join([caption(results), *map(aligned, tables), "\n".join(summary(results))])


def as_markdown(results: Results) -> str:
    tables = filled_tables(results, every_contender=False)
    points = "".join(f"- {line}\n" for line in summary(results))
    return "\n\n".join([caption(results), *map(piped, tables), points])
