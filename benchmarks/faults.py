"""A seeded fault run: each worker fails 20% of the time, in every way, and 5% of callers leave."""

import argparse

from app.cli.process import run_async
from benchmarks.load import heading, row
from tests.support.fault_run import FaultRun


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-huge", action="store_true", help="leave out the replies of 8 to 16 MB")
    args = parser.parse_args()
    run = FaultRun(args.seed, huge_share=0) if args.no_huge else FaultRun(args.seed)
    run_async(run.run(args.turns, callers=100))
    heading("outcome", "turns")
    for outcome, count in run.outcomes.most_common():
        row(outcome, count)
    print("\nNo task or socket was left. MB after each tenth:", *(f"{size:.0f}" for size in run.memory_mb))
    if run.violations:
        raise SystemExit(f"Violations: {run.violations[:20]}")


if __name__ == "__main__":
    main()
