"""Rewrites numbers that are spelt out as digits."""

from app.agreement.patterns import pattern

_ENGLISH_ONES = """
    zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen
"""
_ENGLISH_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
# From two up, since "one" is also the article. A dash stands for a word that means something else in English.
_FROM_TWO = (
    "dos tres cuatro cinco seis siete ocho nueve diez - doce",
    "deux trois quatre cinq six sept huit neuf dix onze douze",
    "zwei drei vier fünf sechs sieben acht neun zehn - zwölf",
    "- tre quattro cinque sei sette otto nove dieci undici dodici",
    "dois três quatro cinco seis sete oito nove dez onze doze",
    "два три четыре пять шесть семь восемь девять десять одиннадцать двенадцать",
)
_VALUES = {
    **{word: value for line in _FROM_TWO for value, word in enumerate(line.split(), 2) if word != "-"},
    **{word: value for value, word in enumerate(_ENGLISH_ONES.split())},
    **{word: 10 * value for value, word in enumerate(_ENGLISH_TENS.split(), 2)},
}
SCALES = {
    "dozen": 12,
    "hundred": 100,
    "thousand": 10**3,
    "million": 10**6,
    "billion": 10**9,
    "trillion": 10**12,
    "millones": 10**6,
    "millions": 10**6,
    "millionen": 10**6,
    "milliarden": 10**9,
    "milliards": 10**9,
    "млн": 10**6,
    "миллионов": 10**6,
    "万": 10**4,
    "亿": 10**8,
    "億": 10**8,
}
_PARTS = {"half": 2, "third": 3, "thirds": 3, "quarter": 4, "quarters": 4, "fourths": 4, "fifths": 5}
_HAN_DIGITS = {**{char: value for value, char in enumerate("零一二三四五六七八九")}, "两": 2}
_HAN_SCALES = {"十": 10, "百": 100, "千": 1000, "万": 10**4}
_HAN_NUMBER = pattern("[零一二两三四五六七八九十][零一二两三四五六七八九十百千万]{0,12}")
_WORD = pattern(r"([^\W\d_]+)")
NUMBER_WORDS = frozenset(_VALUES) | {"half", "hundred", "thousand", "million", "dozen"}


def with_digits(text: str) -> str:
    """ "twenty-one" becomes 21, "two thirds" 2/3 and 三十五 35."""
    if not text.isascii():
        text = _HAN_NUMBER.sub(lambda han: str(_total([*han[0]], _HAN_DIGITS, _HAN_SCALES)), text)
    text = text.replace(" and a half", " 1/2").replace("half an ", "1/2 ").replace("half a ", "1/2 ")
    parts = _WORD.split(text)  # words at the odd places
    out = [parts[0]]
    at = 1
    while at < len(parts):
        spelt, end = _spelt_number(parts, at)
        out += [_digits(spelt), parts[end - 1]] if spelt else parts[at : at + 2]
        at = max(end, at + 2)
    return "".join(out)


def _spelt_number(parts: list[str], start: int) -> tuple[list[str], int]:
    """The words of the number that starts at `start`, and the place of the word after it."""
    spelt: list[str] = []
    end = start
    for at in range(start, min(len(parts), start + 24), 2):
        word = parts[at].lower()
        if not _continues(spelt[-1] if spelt else parts[start - 2].lower() * (start > 1), word, bool(spelt)):
            if word == "and" and spelt and spelt[-1] in SCALES:
                continue
            break
        spelt.append(word)
        end = at + 2
        if parts[at + 1] not in (" ", "-"):
            break
    return spelt, end


def _continues(previous: str, word: str, started: bool) -> bool:
    if not started:
        return word in _VALUES or word == "half" or (previous == "a" and word in SCALES)
    if word in _VALUES:  # "twenty one" is one number, "two three" are two
        return previous in SCALES or (_VALUES.get(previous, 0) >= 20 and _VALUES[word] < 10)
    return previous not in _PARTS and (word in SCALES or word in _PARTS)


def _digits(spelt: list[str]) -> str:
    if spelt[-1] in _PARTS:
        return f"{_total(spelt[:-1], _VALUES, SCALES) or 1}/{_PARTS[spelt[-1]]}"
    return str(_total(spelt, _VALUES, SCALES))


def _total(spelt: list[str], values: dict[str, int], scales: dict[str, int]) -> int:
    groups: list[int] = []
    for word in spelt:
        if word in values:
            groups.append(values[word])
        elif scale := scales.get(word):
            # A scale multiplies everything smaller that stands before it.
            smaller = sum(group for group in groups if group < scale)
            groups = [group for group in groups if group >= scale] + [(smaller or 1) * scale]
    return sum(groups)
