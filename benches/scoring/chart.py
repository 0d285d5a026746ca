"""An SVG chart: a bar for each cell, from parity to our speed over the best peer's."""

import math
from html import escape

from scoring.results import SUITES, Results
from scoring.tables import BEHIND, ratio

WIDTH, LEFT, RIGHT, TOP, PITCH, BAR = 820, 200, 150, 62, 17, 11
AHEAD_COLOUR, BEHIND_COLOUR, INK, GRID = "#2b6cb0", "#c05621", "#222", "#ddd"


def text(x: float, y: float, words: str, anchor: str = "start", size: int = 11) -> str:
    place = f'x="{x:.1f}" y="{y}" text-anchor="{anchor}"'
    return f'<text {place} font-size="{size}" fill="{INK}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def as_svg(results: Results) -> str:
    bars = [
        (f"{cell.row} {cell.size}", speedup, peer.contender)
        for cell in results.cells
        if cell.row not in SUITES and (peer := cell.best_peer) and (speedup := cell.speedup(peer))
    ]
    if not bars:
        raise ValueError("no cell has both our time and a peer's, so there is nothing to draw")
    doublings = [math.log2(speedup) for _, speedup, _ in bars]
    low, high = math.floor(min(*doublings, 0)), math.ceil(max(*doublings, 1))
    height = TOP + PITCH * (len(bars) + 1)

    def x_of(speedup: float) -> float:
        return LEFT + (math.log2(speedup) - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    title = f"Speed over the best peer of each cell, on {results.device}"
    parts = [box(0, 0, WIDTH, height, "white"), text(WIDTH / 2, 24, title, "middle", 14)]
    for tick in (2.0**power for power in range(low, high + 1)):
        parts.append(box(x_of(tick), TOP - 4, 1, PITCH * len(bars) + 4, INK if tick == 1 else GRID))
        parts.append(text(x_of(tick), TOP - 10, f"{tick:g}x", "middle"))
    for index, (label, speedup, contender) in enumerate(bars):
        y = TOP + PITCH * index
        start, end = sorted([x_of(1), x_of(speedup)])
        colour = BEHIND_COLOUR if speedup < BEHIND else AHEAD_COLOUR
        parts.append(text(LEFT - 8, y + BAR - 1, label, "end"))
        parts.append(box(start, y, max(end - start, 1), BAR, colour))
        parts.append(text(end + 6, y + BAR - 1, f"{ratio(speedup)} {contender}"))
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" '
        f'font-family="sans-serif" role="img" aria-label="{escape(title)}">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])
