import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.chat import limits
from app.chat.cache import cached_property, remembered
from app.chat.memory import MemoryBudget
from app.chat.request import LARGE_BYTES, Request

MB = 2**20


@given(st.lists(st.text(alphabet='\\",[{a', min_size=5), min_size=2, max_size=8), st.integers(1, 9))
def test_values_are_counted_outside_strings_wherever_a_piece_ends(strings, piece_bytes):
    document = json.dumps(strings).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "_PIECE_BYTES", piece_bytes)
        patch.setattr(limits, "MAX_VALUES", len(strings))
        limits.check_values(document)
        patch.setattr(limits, "MAX_VALUES", len(strings) - 1)
        with pytest.raises(limits.InvalidRequestError, match="JSON values"):
            limits.check_values(document)


def test_a_cache_keeps_the_latest_that_fit_in_its_bytes():
    made = []
    recall = remembered(made.append, len, limit_bytes=10)
    for key in (b"aaaa", b"bbbb", b"aaaa", b"cccc", b"x" * 11, b"x" * 11, b"aaaa", b"bbbb"):
        recall(key)
    assert made == [b"aaaa", b"bbbb", b"cccc", b"x" * 11, b"x" * 11, b"bbbb"]


def test_large_shares_leave_room_for_small_ones_and_all_is_given_back():
    budget = MemoryBudget(16 * MB)
    with budget.share() as large, budget.share() as other:
        assert large.resize(15 * MB) and not other.resize(MB) and other.resize(1000)
        other.force(5 * MB)
        assert budget.used_bytes == 20 * MB and large.resize(14 * MB) and not budget.share().resize(1)
    assert budget.used_bytes == 0


def test_a_large_request_is_measured_as_a_small_one_would_be():
    text = "Naïve 数字 1234, and words. " * (LARGE_BYTES // 20)
    request = Request({"model": "m", "messages": [{"role": "user", "content": text}]})
    names = ("images", "token_lower_bound", "low_token_estimate", "high_token_estimate")
    early = [vars(request).pop(name) for name in names]
    assert early == [getattr(request, name) for name in names] == sorted(early)


def test_a_cached_property_at_work_in_one_thread_blocks_no_other_instance():
    class Slow:
        def __init__(self, work):
            self.work = work

        @cached_property
        def value(self):
            return self.work()

    with ThreadPoolExecutor(1) as thread:
        outer = Slow(lambda: thread.submit(lambda: Slow(list).value).result(timeout=10))
        assert outer.value == [] and outer.value is outer.value
