"""Draws the sweep's ratios as SVG: one small chart for each operation."""
from collections import defaultdict
from math import log2

WIDTH, HEIGHT, MARGIN, COLUMNS = 260, 130, 36, 3
TOP_RATIO = 1.5
COLOURS = {"near": "#06c", "far": "#d60"}
SIZES = {0: "1 B", 10: "1 KiB", 20: "1 MiB", 26: "64 MiB"}


def x_of(exponent: float) -> float:
    return exponent / max(SIZES) * WIDTH


def y_of(ratio: float) -> float:
    return HEIGHT * (1 - min(ratio, TOP_RATIO) / TOP_RATIO)


def chart_of(operation: str, distances: dict[str, dict[int, float]]) -> str:
    parts = [f'<text y="-4" font-weight="bold">{operation}</text>']
    for level in (0, 0.5, 1, TOP_RATIO):
        colour = "#444" if level == 1 else "#ddd"
        parts.append(f'<path d="M0 {y_of(level):.0f}h{WIDTH}" stroke="{colour}"/>')
        parts.append(f'<text x="-4" y="{y_of(level) + 4:.0f}" text-anchor="end">{level}</text>')
    for exponent, label in SIZES.items():
        parts.append(f'<text x="{x_of(exponent):.0f}" y="{HEIGHT + 14}" text-anchor="middle">{label}</text>')
    for distance, ratios in distances.items():
        colour = COLOURS[distance]
        points = " ".join(f"{x_of(log2(size)):.0f},{y_of(ratios[size]):.0f}" for size in sorted(ratios))
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>')
        right = WIDTH - 30 * list(COLOURS).index(distance)
        parts.append(f'<text x="{right}" y="-4" text-anchor="end" fill="{colour}">{distance}</text>')
    return "".join(parts)


def plot_of(rows: dict[str, float]) -> str:
    """The rows are named OPERATION-BYTES-DISTANCE."""
    operations: dict[str, dict[str, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
    for row, ratio in rows.items():
        operation, size, distance = row.split("-")
        operations[operation][distance][int(size)] = ratio
    across, down = WIDTH + 2 * MARGIN, HEIGHT + MARGIN + 16
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{across * COLUMNS}"'
        f' height="{down * -(-len(operations) // COLUMNS) + 8}" font-family="sans-serif" font-size="11">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for index, (operation, distances) in enumerate(operations.items()):
        row_number, column = divmod(index, COLUMNS)
        corner = f"{column * across + MARGIN} {row_number * down + 24}"
        lines.append(f'<g transform="translate({corner})">{chart_of(operation, distances)}</g>')
    return "\n".join([*lines, "</svg>\n"])
