"""Word lists, in lower case.

A word that is in none of them counts as content, so a gap here makes the rules unsure, never wrong.
"""


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Words that add nothing to an answer, whichever of them a reply uses.
COPULAS = word_set("is are was were be been 's")
NEUTRAL = COPULAS | word_set("""
    a an the it its that this these those there of do does did has have had will would 'd 'll = ≈
    so then therefore thus hence answer finally actually indeed simply exactly equals
""")
# Words that only frame an answer. One reply may add them to another, but may not use others in their place:
# "by Monday" agrees with "Monday", and not with "on Monday".
PREPOSITIONS = word_set("in on at to for from by with as")
FRAMING = PREPOSITIONS | word_set("""
    i we you he she they him her his them their your about approximately around roughly
    called named known located written wrote made
""")
# These frame a number, but are part of a name: "36 left", "the left kidney".
FRAMING_OF_AMOUNTS = word_set("""
    result value probability sum total all altogether together overall amount number left remaining
    make makes get gets need needs take takes give gives cost costs
""")
# What stands before a colon in "Verdict: reject".
HEADINGS = word_set("""
    answer final result verdict decision conclusion recommendation category label classification class
    sentiment rating my assessment
""")
TENSES = {
    word: tense
    for tense, words in enumerate(
        ("is are 's do does", "was were did had been", "will 'll", "would 'd", "be")
    )
    for word in words.split()
}
JOINERS = word_set("and or ,")
NEGATIONS = word_set("""
    not no never neither nor none without nunca pas jamais nicht kein keine keinen nie non não niet geen
    не нельзя नहीं لا ليس değil
""")
FREQUENCIES = word_set("once twice thrice")

YES = word_set("yes yep yeah true correct")
NO = word_set("no nope false incorrect")
# Only for a question that is not in English, where "Si" would be silicon.
FOREIGN_YES = word_set("sí si sì oui ja sim да 是 是的 はい 네 예 evet نعم")
FOREIGN_NO = word_set("non nein não nee нет 不 不是 いいえ 아니요 hayır لا")

# The words on one side of a slash mean much the same, and the opposite of those on the other.
_SCALES = """
    approve approved accept accepted allow allowed permitted grant granted pass passed /
    reject rejected decline declined deny denied refuse refused forbidden prohibited blocked fail failed;
    safe harmless fine ok okay / dangerous harmful risky; valid / void; true / false; positive / negative;
    increase increases increased raise raises raised rise rises rose gain gains profit /
    decrease decreases decreased reduce reduces reduced lowers fall falls fell lose loses loss;
    > ≥ more higher greater above over high maximum most / < ≤ less fewer lower below under low minimum least;
    before / after; include includes including / exclude excludes excluding except; enable / disable
"""
POLES = {
    word: (f"<scale {number}>", side)
    for number, scale in enumerate(_SCALES.split(";"))
    for side, words in enumerate(scale.split("/"))
    for word in words.split()
}
"""For each word, its scale and which end of the scale it names."""

# The commonest words of each language whose number words can be read.
LANGUAGES = {
    "en": word_set("the is are what how of and to which you does can it this many much should i for who"),
    "fr": word_set("le la les est de des du quel quelle combien et que il une font en"),
    "es": word_set("el la los las es de del cuál cuánto cuántos cuántas y qué que un una tiene en"),
    "de": word_set("der die das ist wie viel viele und ein eine hat von darf mit"),
    "pt": word_set("o os é de do da qual quanto quantos quantas e que um uma tem não"),
    "it": word_set("il la è di del della quale qual quanto quanti quante e che un una ha"),
    "nl": word_set("de het een hoeveel wat van en heeft zijn"),
}
