"""How well the rules and a judge settle labelled pairs of replies.

    python -m benchmarks.judge PAIRS.jsonl [--url http://127.0.0.1:8080/v1 --model NAME] [--cache FILE]

Each line has `messages` or `question`, the replies `a` and `b`, and `agree`. Without --url only the rules
run. The judge sees the pairs that they leave unsure, through the gateway's own prompt and parser. Its key, if
it needs one, is read from JUDGE_API_KEY.
"""

import argparse
import hashlib
import json
import os
import shelve
from collections import Counter
from collections.abc import MutableMapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import httpx

from app.agreement import (
    JUDGE_PARAMS,
    Agreement,
    compare,
    judge_messages,
    read_answer,
    read_conversation,
    read_verdict,
)


def ask(client: httpx.Client, body: dict[str, Any], cache: MutableMapping[str, str]) -> str:
    key = hashlib.sha256(json.dumps(body).encode()).hexdigest()
    if key not in cache:
        response = client.post("chat/completions", json=body).raise_for_status()
        cache[key] = response.json()["choices"][0]["message"]["content"] or ""
    return cache[key]


def report(stage: str, counts: Counter[tuple[bool, Agreement]]) -> None:
    same, different, unsure = Agreement
    agreeing, differing = (sum(counts[agree, verdict] for verdict in Agreement) for agree in (True, False))
    print(
        f"{stage}: {counts[False, same]} of {differing} false agreements, "
        f"{counts[True, different]} of {agreeing} false alarms; still unsure: "
        f"{counts[True, unsure]} that agree, {counts[False, unsure]} that differ"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--url", help="the judge's base URL")
    parser.add_argument("--model", default="judge")
    parser.add_argument("--cache", help="a file that keeps verdicts between runs")
    parser.add_argument(
        "--params",
        type=json.loads,
        default={"chat_template_kwargs": {"enable_thinking": False}},
        help="further request fields as JSON; the default turns reasoning off in llama.cpp and vLLM",
    )
    args = parser.parse_args()
    headers = {"authorization": f"Bearer {key}"} if (key := os.environ.get("JUDGE_API_KEY")) else {}
    by_rules: Counter[tuple[bool, Agreement]] = Counter()
    with_judge = by_rules.copy()
    with (
        httpx.Client(base_url=args.url or "", headers=headers, timeout=300) as client,
        shelve.open(args.cache) if args.cache else nullcontext(dict[str, str]()) as cache,
    ):
        for line in filter(str.strip, args.pairs.read_text(encoding="utf-8-sig").split("\n")):
            pair = json.loads(line)
            question = read_conversation(
                pair.get("messages") or [{"role": "user", "content": pair["question"]}]
            )
            a, b = read_answer(question, pair["a"]), read_answer(question, pair["b"])
            verdict, source = compare(a, b), "rules"
            by_rules[pair["agree"], verdict] += 1
            if verdict is Agreement.UNSURE and args.url:
                body = {"model": args.model, "messages": judge_messages(question, a, b), **JUDGE_PARAMS}
                verdict, source = read_verdict(ask(client, body | args.params, cache)), "judge"
            with_judge[pair["agree"], verdict] += 1
            if verdict is (Agreement.DIFFERENT if pair["agree"] else Agreement.SAME):
                print(f"wrongly {verdict.value}, by the {source}: {pair['a'][:70]!r} / {pair['b'][:70]!r}")
    report("rules", by_rules)
    if args.url:
        report("with the judge", with_judge)


if __name__ == "__main__":
    main()
