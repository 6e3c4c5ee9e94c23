"""Terms in scripts that put no space between words, or between a word and its particles.

Without a dictionary, grammar characters mark the gaps, and pairs of characters stand in for words.
"""

from app.agreement.patterns import pattern

# Thai to Myanmar, Khmer, then kana, Han and Hangul.
_SCRIPT = pattern(r"[\u0e00-\u109f\u1780-\u17ff\u3040-\ud7a3]")
_RUN = pattern("[a-z0-9]+|[ァ-ヺー]+|[ぁ-ゖ]+|[가-힣]+|[^a-z0-9ァ-ヺーぁ-ゖ가-힣 ]+")
_GRAMMAR = pattern(
    "答案|就是|位于|叫做|名为|作者|什么|哪里|哪个|一个|[的是了在和与吗呢吧啊这那它他她谁由被为為有]"
    "|คือ|เป็น|ของ|ครับ|ค่ะ|อะไร"
)
_KOREAN_PARTICLE = pattern(
    "(?<=.)(?:입니다|이에요|예요|였습니다|이었습니다|인가요|입니까|이다|에서|[은는을를의에])$|(?<=..)[이가]$"
)
_PLACE_SUFFIXES = "都市県省"  # 東京都 is 東京, and must not be found to contain 京都


def is_spaceless(text: str) -> bool:
    """Whether `text` has a character of such a script."""
    return not text.isascii() and _SCRIPT.search(text) is not None


def spaceless_runs(word: str) -> list[str]:
    """Cut at grammar and wherever the script changes."""
    runs = _RUN.findall(_GRAMMAR.sub(" ", _KOREAN_PARTICLE.sub("", word)))
    # Beside other scripts, hiragana spells endings and particles.
    content = [run for run in runs if not "ぁ" <= run[0] <= "ゖ"] or [
        run.removesuffix("です") for run in runs
    ]
    return [run[:-1] if len(run) > 2 and run[-1] in _PLACE_SUFFIXES else run for run in content if run]


def run_terms(run: str) -> list[str]:
    if len(run) < 3 or run.isascii() or "ァ" <= run[0] <= "ー" or "가" <= run[0] <= "힣":
        return [run]  # already a whole word
    return [run[i : i + 2] for i in range(len(run) - 1)]


def spaceless_terms(word: str) -> list[str]:
    return [term for run in spaceless_runs(word) for term in run_terms(run)]


def without_echo(word: str, question: str) -> list[str]:
    """The stretches of `word` that are not copied from the question."""
    pieces = []
    for run in spaceless_runs(word):
        if run in question:
            continue
        if run_terms(run) == [run]:
            pieces.append(run)
            continue
        copied = {j for i in range(len(run) - 1) if run[i : i + 2] in question for j in (i, i + 1)}
        pieces += "".join(" " if i in copied else char for i, char in enumerate(run)).split()
    # In 鲁迅写的, the question's verb of one character sticks to the name before it.
    return [p[:-1] if len(p) > 2 and p[-1] in question and f"{p}的" in word else p for p in pieces]
