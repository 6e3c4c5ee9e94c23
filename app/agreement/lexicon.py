"""Word lists shared by the readers, in lower case and without accents.

They cover English best, then Spanish, French, German, Italian, Portuguese, Dutch, Russian, Chinese, Japanese
and Korean. A word that is missing here counts as content, which makes replies agree less, not more.
"""


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


ENGLISH_GRAMMAR = word_set("""
    a an the this that these those it its he she they them his her their him we us our you your i me my
    is are was were be been being am has have had having do does did done will would shall should can could
    might must may of in on at to for from by with as into onto about than then and or but if so such also too
    there here what which who whom whose when where why how s t d ll re ve m any some each both either own
    because since while although though however whereas thus therefore hence during through upon via per
    itself themselves himself herself ones other another many several various
""")
# Grammar of the languages that write a decimal comma. Words that are also English content are left out.
EUROPEAN_GRAMMAR = word_set("""
    el la los las un una unos es fue fueron esta estan del al en y que por para con se su sus lo como cual
    le les une des du de est sont etait ete et ou qui dans sur au aux ce cette il elle l c qu quel quelle avec
    der das den dem ein eine einer einen ist sind wurde wurden und oder von vom im zu zum zur mit auf fur sie
    wie wer gibt ich wir gli di della dello dei che nel nella sono stato stata da dos os um uma foi sao em na
    het een van zijn ya hay tiene ha e o n
    का की के है हैं में هي هو في
    и в во на с со к по из у о от это был была было были является как что он она они его а или для году
""")
# Content words elsewhere ("die", "war", "son"), so they are grammar only for a question in one of those.
FALSE_FRIENDS = word_set("die war hat son era par pour er am an man as do no on")
# Words that frame an answer without being one.
FILLER = word_set("""
    answer answers question correct final result hi hello hey yes sure certainly course okay ok well
    actually really indeed just simply currently generally typically usually commonly often widely mainly
    primarily originally officially famously probably likely perhaps think believe say said know knowledge
    according based passage text context known called named name referred refers refer considered term
    word located situated found written wrote authored made used uses use played portrayed performed sung
    given means makes make gives stands comes came goes serves served lies approximately roughly around
    please hope helps let great respuesta llama reponse appelle antwort heisst risposta resposta ответ
    называется
""")
STOP_WORDS = ENGLISH_GRAMMAR | EUROPEAN_GRAMMAR | FILLER

NEGATIONS = word_set("""
    not no never neither nor none cannot without hardly nunca ni tampoco ne pas jamais aucun nicht kein keine
    keinen keiner nie niemals non mai nao nem niet geen не нет никогда нельзя नहीं لا ليس degil
""")
NEGATING_PREFIXES = ("un", "in", "im", "il", "ir", "non", "dis", "не", "небез")

RISING = """increase increases increased increasing rise rises rose rising raise raises raised grow grows grew
    boosts gain gained profit"""
FALLING = """decrease decreases decreased decreasing fall falls fell falling lowers lowered reduce reduces
    reduced drop drops dropped shrink shrinks decline declined loss"""
# Each pair of groups holds opposite senses of one scale.
_SCALES = f"""
    more greater higher larger bigger most highest largest biggest heavier taller longer older above /
    less fewer lower smaller least lowest smallest lighter shorter younger below; {RISING} / {FALLING};
    faster quicker fastest / slower slowest; better best superior / worse worst inferior; before earlier /
    after later; safe harmless / unsafe dangerous harmful risky; won win wins winner beat / lost lose
    loses loser; hot hotter warm warmer warms heats / cold colder cool cooler cools; strong stronger
    strengthens / weak weaker weakens; positive / negative; true / false; enable enabled allow allows
    allowed accept approve / disable disabled forbid forbids forbidden reject deny; expand expands /
    contract contracts; attract attracts / repel repels; mutable / immutable; buy / sell; recommend
    recommended / avoid avoided; guilty / innocent
"""


def _opposites() -> dict[str, frozenset[str]]:
    table: dict[str, frozenset[str]] = {}
    for scale in _SCALES.split(";"):
        one, other = map(word_set, scale.split("/"))
        table |= dict.fromkeys(one, other) | dict.fromkeys(other, one)
    return table


OPPOSITES = _opposites()
