"""Makes up YAML documents, for `corpus.py` to record.

documents.py SEED COUNT FOLDER
"""

from __future__ import annotations

import random
import sys
from pathlib import Path

words = str.split

SCALAR_PARTS = words("""0 1 7 9 12 59 60 _ . - + : e E e+3 x 0x 0b 0o f ~ null Null yes No ON y .inf .NaN 2024-02-29 2023-2-3
T01:02:03 Z -5 +05:30 .25 é a""")
PREFIXES = [""] * 24 + [f"{tag} " for tag in words("! !unsafe !!str !!int !!float !!bool !!null !!timestamp !x")]
QUOTINGS = ["%s"] * 8 + ["'%s'", '"%s\\t"', "%s # c", "|\n      %s\n", ">-\n      %s\n\n      b"]
SHAPES = [
    "k: %s",
    "=: %s",
    "k: [=, <<]",
    "- %s\n- %s",
    "%s: 1\n%s: 2",
    "[%s, {k: %s}]",
    "a: &a {x: %s, y: 1}\nb: &b {y: 2, z: %s}\nc:\n  x: 0\n  <<: [*b, *a]",
    "a: &a %s\nb:\n  <<: *a",
    "- !unsafe {k: [%s]}",
    "a: !!binary aGk=\nb: %s",
    "---\n- %s\n...\n",
    '{"k": %s}',
]


def scalar(rng: random.Random) -> str:
    return rng.choice(PREFIXES) + rng.choice(QUOTINGS) % "".join(
        rng.choices(SCALAR_PARTS, k=rng.choice([1, 1, 2, 2, 3, 4]))
    )


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    rng, folder = random.Random(int(sys.argv[1])), Path(sys.argv[3])
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(int(sys.argv[2])):
        shape = rng.choice(SHAPES)
        (folder / f"{number:06}.yml").write_text(shape % tuple(scalar(rng) for _ in range(shape.count("%s"))))


if __name__ == "__main__":
    main()
