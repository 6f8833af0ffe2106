"""The manual's two charts, as SVG."""

from __future__ import annotations

import math

COLOURS = ["#1a7f5a", "#8c8c8c", "#c2571a"]
WIDTH = 640


def svg(height: float, parts: list[str]) -> str:
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" font-family="sans-serif"'
    return "\n".join(
        [f'{opening} font-size="13">', '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"]
    )


def text(x: float, y: float, words: str, anchor: str = "start", colour: str = "#222") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def bars(groups: dict[str, dict[str, float]]) -> str:
    """Seconds by workload and engine. Each workload has its own scale."""
    parts, y = [], 6
    for workload, times in groups.items():
        parts.append(text(10, y := y + 22, workload))
        for engine, time in times.items():
            length, colour = max(1.5, 450 * time / max(times.values())), COLOURS[engine != "tine"]
            parts.append(text(110, y := y + 19, engine, "end"))
            parts.append(f'<rect x="118" y="{y - 12}" width="{length:.1f}" height="15" fill="{colour}"/>')
            parts.append(text(124 + length, y, f"{time:.3g} s"))
        y += 6
    return svg(y + 8, parts)


def curves(lines: dict[str, dict[int, float]]) -> str:
    """Seconds by number of forks, with both scales logarithmic."""
    points = [point for line in lines.values() for point in line.items()]
    low, high = (
        math.floor(min(math.log10(time) for _, time in points)),
        math.ceil(max(math.log10(time) for _, time in points)),
    )

    def place(forks: int, time: float) -> tuple[float, float]:
        return 70 + 540 * math.log(forks, max(points)[0]), 260 - 230 * (math.log10(time) - low) / (high - low)

    parts = [text(place(forks, 1)[0], 280, str(forks), "middle") for forks in sorted({forks for forks, _ in points})]
    parts.append(text(340, 300, "--forks", "middle"))
    for power in range(low, high + 1):
        y = place(1, 10**power)[1]
        parts += [text(55, y + 4, f"{10**power:g} s", "end"), f'<path d="M70 {y:.0f}H610" stroke="#ddd"/>']
    for index, (name, line) in enumerate(lines.items()):
        path = " ".join("{:.0f},{:.0f}".format(*place(*point)) for point in line.items())
        parts.append(f'<polyline points="{path}" fill="none" stroke="{COLOURS[2 * index]}" stroke-width="2.5"/>')
        parts.append(text(610, 48 + 18 * index, name, "end", COLOURS[2 * index]))
    return svg(312, parts)
