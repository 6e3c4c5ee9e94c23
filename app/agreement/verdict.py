"""Yes or no: said outright, or by affirming or denying the question's own words."""

from app.agreement.lexicon import NEGATING_PREFIXES, NEGATIONS, word_set
from app.agreement.model import Exact, Question, Wants
from app.agreement.patterns import pattern
from app.agreement.text import closing, fold, main_clause, opening, opposites, terms, words

YES, NO, UNSURE = (Exact(verdict, verdict) for verdict in ("yes", "no", "it depends"))

_SAYINGS = {
    YES: """
        yes yeah yep true correct right absolutely definitely certainly indeed affirmative of_course si
        oui vrai ja wahr richtig sim vero verdadero да верно evet tak نعم हाँ हां 是 是的 对 对的 可以
        はい ええ 네 예 ใช่
    """,
    NO: """
        no nope false incorrect wrong never not not_really not_quite not_at_all not_true not_correct
        of_course_not non faux nein falsch nao nee falso нет неверно hayır nie لا नहीं 不 不是 否 不对
        不可以 いいえ 아니요 아니오 ไม่ ไม่ใช่
    """,
    UNSURE: "maybe perhaps possibly depends unclear uncertain yes_and_no not_necessarily not_sure depende",
}
_VERDICTS = {saying: verdict for verdict, sayings in _SAYINGS.items() for saying in sayings.split()}
_LEAD_IN = word_set("""
    so therefore thus hence well short in the answer verdict conclusion overall that this it is s
    statement claim i would say think believe probably likely most generally actually unfortunately
""")
_EMPHASIS = word_set("absolutely definitely certainly")
_INTENSIFIERS = _EMPHASIS | word_set(
    "perfectly completely fully entirely totally clearly very quite still much far"
)
_PAUSE = pattern(r"[,.:;!—、。،]| - ")
_SPACELESS_NEGATION = pattern("[不没沒無无]|ません|ない|않|아니|아닙|없|ไม่")
_ASKS_COMPARISON = pattern(r"\b(?:than|before|after|als|чем)\b|比")
_AUXILIARIES = word_set("is are was were does do did can will would should has have")


def plain_verdict(text: str) -> Exact | None:
    """A verdict word that stands by itself at the start of `text`."""
    for clause in _PAUSE.split(fold(text[:80]), maxsplit=2)[:2]:
        said = words(clause)
        rest = [word for word in said if word not in _LEAD_IN]
        if rest[1:] and rest[0] in _EMPHASIS:
            del rest[0]
        if rest:
            opens = said[0] in ("yes", "oui", "ja", "nein") or (
                said[0] == "no" and said[1:2] in (["it"], ["you"])
            )
            return _VERDICTS.get("_".join(rest)) or (_VERDICTS[said[0]] if opens else _depends(rest))
    return None


def _depends(said: list[str]) -> Exact | None:
    return UNSURE if said[0] in ("depends", "depende") else None


def read_verdict(question: Question, text: str, stated: str | None) -> Exact | None:
    places = [stated] if stated else []
    places += opening(text)[:1]
    places += closing(text)[:1] if places and len(text) > len(places[-1]) + 2 else []
    for sentence in places:
        if verdict := plain_verdict(sentence):
            return verdict
    return next(filter(None, (_restated(question, sentence) for sentence in places)), None)


def _restated(question: Question, sentence: str) -> Exact | None:
    """The verdict of "It is not safe" on "Is it safe?"."""
    conclusion = sentence.rpartition(", " if sentence.startswith(("Since ", "Because ")) else ", so ")[2]
    clause = main_clause(conclusion)
    said = words(clause)
    if sentence.endswith(("?", ":")) or not {"if", "whether", "may", "might", "unless"}.isdisjoint(said):
        return None
    asked = set(question.asked) - NEGATIONS
    denials = min(1, sum(word in NEGATIONS for word in said) + len(_SPACELESS_NEGATION.findall(clause)))
    repeated: list[str] = []
    new, qualified = 0, False
    for term in terms(_SPACELESS_NEGATION.sub(" ", clause)):
        if term in asked:
            repeated.append(term)
        elif opposite := _opposite_in(asked, term):
            repeated.append(opposite)
            denials += 1
        elif not (
            term in NEGATIONS or term in _INTENSIFIERS or term in question.terms or term in question.grammar
        ):
            new += 1
            # "It rarely works" and "it works only on Mondays" are no plain yes.
            qualified |= not asked <= set(repeated) or term == "only"
    is_short_form = not new and (repeated or not _AUXILIARIES.isdisjoint(said))
    # If the question may be an open one, new words are its answer and not a remark on "yes".
    is_full_form = asked <= set(repeated) and question.wants is Wants.VERDICT and not qualified
    if not asked or not (is_short_form or is_full_form):
        return None
    if _ASKS_COMPARISON.search(question.text) and len(repeated) > 2 and repeated[-1] == question.asked[0]:
        denials += 1  # the two sides have changed places
    return NO if denials % 2 else YES


def _opposite_in(asked: set[str], term: str) -> str | None:
    roots = [term.removeprefix(prefix) for prefix in NEGATING_PREFIXES if term.startswith(prefix)]
    negated = [prefix + term for prefix in NEGATING_PREFIXES]
    return next((word for word in (*roots, *negated, *opposites(term)) if word in asked), None)
