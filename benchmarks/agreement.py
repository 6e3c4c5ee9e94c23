"""How fast replies are read and compared: python -m benchmarks.agreement

Exits with 1 if a target is missed.
"""

import random
import sys
import time
from collections.abc import Callable, Iterator
from itertools import combinations

from app.agreement import compare, read_answer, read_conversation

TYPICAL_BYTES, TYPICAL_LIMIT_MS = 2_000, 5
HUGE_BYTES, HUGE_LIMIT_MS = 200_000, 200
SUM = "A shop sells 12 boxes of 8 pens. How many pens is that?"
WHY = "Why do leaves change colour?"
VOCABULARY = """the of a and is to in that because not leaves light autumn green pigment chlorophyll trees
    sugar breaks down yellow red days shorter water stored winter cells slowly making visible more when"""


def filled(size: int, line: Callable[[], str]) -> str:
    lines: list[str] = []
    while size > 0:
        lines.append(line())
        size -= len(lines[-1])
    return "".join(lines)


def workloads() -> Iterator[tuple[str, str, list[str], float | None]]:
    """A name, a question, its replies and the limit in milliseconds."""
    rng = random.Random(0)
    # Real text has about 170 distinct words in 2 kB.
    vocabulary = VOCABULARY.split() * 8 + ["".join(rng.choices("abcdeilmnorst", k=7)) for _ in range(300)]

    def sentence() -> str:
        return " ".join(rng.choices(vocabulary, k=14)).capitalize() + ". "

    def step() -> str:
        a, b = rng.randrange(99), rng.randrange(99)
        return f"Then we add the next {a} pens to the {b} so far: {a} + {b} = {a + b}.\n"

    def statement() -> str:
        return f"    {rng.choice(vocabulary[-30:])} = lookup(items, {rng.randrange(99)})  # one more\n"

    yield "three tiny facts", "What is the capital of Peru?", ["Lima", "It is Lima.", "Cusco."], None
    yield "three tiny numbers", "What is 6 * 7?", ["42", "6 * 7 = 42", "41."], None
    typical = {
        "worked sums": (SUM, "{}So there are 96 pens.", step),
        "choices": (WHY + "\nA. Cold\nB. Light\nC. Water", "{}The answer is (B).", sentence),
        "JSON": (SUM, '{{"reasoning": "{}", "answer": "96"}}', sentence),
        "prose": (WHY, "{}", sentence),
        "code": ("Write a function.", "```python\ndef run(items):\n{}```", statement),
    }
    for name, (question, form, line) in typical.items():
        replies = [form.format(filled(TYPICAL_BYTES, line)) for _ in range(5)]
        yield f"five 2 kB replies: {name}", question, replies, TYPICAL_LIMIT_MS
    essays = [filled(20_000, sentence) for _ in range(50)]
    yield "fifty 20 kB replies: prose", WHY, essays, HUGE_LIMIT_MS
    for name, unit in {"digits": "7", "numbers": "1 ", "brackets": "[{(", "words": "the word "}.items():
        replies = [unit * (HUGE_BYTES // len(unit)) + str(n) for n in range(5)]
        for question in (SUM, WHY):
            yield f"five 200 kB replies: {name} ({question[:6]}...)", question, replies, HUGE_LIMIT_MS


def turn_ms(text: str, replies: list[str]) -> float:
    """The median CPU time to read a question and its replies and compare every pair."""
    times = []
    for _ in range(21):
        started = time.process_time()
        question = read_conversation([{"role": "user", "content": text}])
        for a, b in combinations([read_answer(question, reply) for reply in replies], 2):
            compare(a, b)
        times.append(time.process_time() - started)
    return sorted(times)[len(times) // 2] * 1000


def main() -> int:
    missed = 0
    for name, question, replies, limit_ms in workloads():
        took_ms = turn_ms(question, replies)
        is_slow = limit_ms is not None and took_ms >= limit_ms
        missed += is_slow
        print(f"{name:45}{took_ms:8.3f} ms{f'  over {limit_ms} ms' if is_slow else ''}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
