import pytest

from app.pool.tiers import Candidate, assumed_size, line_up


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("Qwen2.5-0.5B", 0.5),
        ("llama3.2:3b", 3),
        ("SmolLM2-135M", 0.135),
        ("Llama-3.3-70B-Instruct-4bit", 70),
        ("Qwen3-30B-A3B", 30),
        ("Mixtral-8x7B", 47.6),
        ("Qwen2.5-7B-Instruct-1M", 7),
        ("models/gemma-3n-E4B-it-Q4_K_M.gguf", 4),
        ("stablelm-2-1_6b", 1.6),
        ("Llama-4-Scout-17B-16E", 17),
        ("MiniMax-M2.5", 100),
        ("gemini-2.5-pro", 100),
        ("gpt-4o-mini", 8),
        ("gpt-5_nano", 8),
    ],
)
def test_sizes_in_names(name, size):
    assert assumed_size(name) == size


@pytest.mark.parametrize(
    ("sizes", "tiers", "strong", "gap"),
    [
        ([3, 8, 8], "sss", 1, False),
        ([14, 32], "bb", 1, False),
        ([9.9, 10], "sb", 1, True),
        ([17.5, 18, 70, 70], "sbbb", 2, True),
        ([29, 30, 400], "sbb", 2, True),
    ],
)
def test_tiers(sizes, tiers, strong, gap):
    lineup = line_up([Candidate(str(index), size) for index, size in enumerate(sizes)])
    assert ("".join(m.tier[0] for m in lineup.members), lineup.strong.name, lineup.has_gap) == (
        tiers,
        str(strong),
        gap,
    )


def test_an_explicit_tier_wins():
    lineup = line_up([Candidate("large", 70, "small"), Candidate("tuned", 1.7, "big")])
    assert (lineup.strong.name, lineup.has_gap) == ("tuned", True)
