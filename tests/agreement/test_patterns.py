"""Every regular expression earns its place: with it switched off, some other test here fails."""

import importlib
import pkgutil
import re
import runpy
from pathlib import Path

import pytest

import app.agreement
from app.agreement.patterns import pattern

MODULES = [
    importlib.import_module(f"app.agreement.{module.name}")
    for module in pkgutil.iter_modules(app.agreement.__path__)
]
PATTERNS = [
    pytest.param(module, name, id=f"{module.__name__}.{name}")
    for module in MODULES
    for name, value in vars(module).items()
    if type(value) is type(pattern(""))
]
CASES, ANSWERS, JUDGE = (
    runpy.run_path(str(Path(__file__).with_name(f"test_{name}.py"))) for name in ("cases", "answers", "judge")
)
RULES = [case.values[0] for case in CASES["cases"]("rules.toml")]


def run_quick_tests():
    JUDGE["test_a_reply_cannot_leave_its_quotation_or_name_a_verdict"]()
    for test in (
        JUDGE["test_only_one_word_is_a_verdict"],
        ANSWERS["test_the_short_form_is_the_answer_alone"],
    ):
        for arguments in test.pytestmark[0].args[1]:
            test(*arguments)
    for case in RULES:
        CASES["test_each_pair_gets_its_verdict"](case)


def test_they_pass_with_every_pattern_on():
    assert PATTERNS
    run_quick_tests()


@pytest.mark.parametrize(("module", "name"), PATTERNS)
def test_a_test_fails_without_the_pattern(monkeypatch, module, name):
    monkeypatch.setattr(module, name, re.compile("(?!)()"))  # the group is for a "\\1" in a replacement
    with pytest.raises((AssertionError, IndexError)):
        run_quick_tests()
