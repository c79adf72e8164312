"""What a column's name says of its part in a table of votes."""

import re
from collections.abc import Sequence

from crowdwise.formats.columns import AUTHOR, ITEM, LABEL, TEXT, TRUTH, UNNAMED, WORKER, key
from crowdwise.formats.columns import words as all_words


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


PEOPLE = _set("""worker annotator annotater rater coder labeller labeler judge performer contributor turker
    turk mturker reviewer evaluator assessor grader scorer observer tagger crowdworker voter marker
    participant respondent expert human ann anno annot codeur codierer kodierer codificador codificatore
    anotador annotateur annotatore evaluador avaliador juez bewerter beoordelaar koder kodare разметчик
    标注者 标注员 评分者""")
_FILLERS = _set("""id ids idx index no nr num number name names code hash hashed key uid uuid pid amt mturk
    prolific anon anonymous anonymized anonymised unique email initials username crowd the of your is what""")
_ID_WORDS = _set("id ids idx uid uuid guid hash no nr num number key index filename file url path link doi")
_THINGS = _set("""item task instance unit example sample document doc tweet post comment review message
    sentence sent text image img pic picture photo video clip audio stimulus stim case article pair word
    site story essay excerpt passage segment utterance s t i""")
_ROW_WORDS = _set("""annotation annotations response assignment session submission judgement judgment vote
    rating answer row record result""")
_ANSWERS = _set("""label labels answer answers response responses vote votes annotation annotations judgement
    judgment rating ratings class category choice code score value tag grade""")
_QUESTIONS = _set("""question questionname questionid dimension aspect criterion criteria schema variable
    attribute metric task""")
DERIVED = "gold or derived"
# Why a column holds no worker's label, by the words in its name.
_ASIDES = {
    "remarks": _set("""comment comments note notes feedback reason reasons reasoning rationale explanation
        remark remarks why justification memo textbox"""),
    "about the answer": _set("agreement confidence conf certainty"),
    "times": _set("""time timestamp date datetime duration seconds secs ms rt submitted created updated
        started at click timing"""),
    DERIVED: _set("""gold golden truth majority final consensus adjudicated adjudication aggregated
        agg resolved reconciled agreed pred predicted prediction av avg average mean median total sum std
        stdev sd variance entropy count counts soft hard suggestion
        intended expected gpt chatgpt llm llama gemini mistral bert"""),
    "bookkeeping": _set("""batch round split fold index unnamed url session assignment order trial position
        version codebook phase ip weight excluded rejected"""),
}
# In a table that has each item or worker only once, nothing but the name tells these from answers.
_FACTS = _set("""source lang language topic domain genre author title year month dataset corpus model system
    type length target age gender sex race ethnicity education country nationality income religion email
    name consent condition group list occupation native prolific location progress""")
_QUALITIES = _set("""joy anger fear disgust surprise trust anticipation love sad happy angry valence arousal
    tone toxic toxicity hate hateful offensive abusive insult threat obscene sarcasm sarcastic irony humor
    humour spam bias stance sentiment emotion quality overall grammar accuracy fluency adequacy style
    content relevant helpful harmful correct positive negative neutral pos neg neu yes no none other neither
    true false agree disagree is has question""")
_QUALITY_ENDINGS = ("ness", "ity", "ence", "ance", "ency", "tion", "sion", "ism", "ment", "ive", "ful", "ous")
_LONGEST = 5  # A name of more words is a sentence, and its words say nothing of its part.
_CODER = re.compile(
    rf"(?<![^\W\d_])((?:(?i:{'|'.join(sorted(PEOPLE | {'user'}, key=len, reverse=True))})"
    r"[ _.#-]*(?:(?i:id)[ _.-]*)?(?:\d+|[A-Z]|(?<=[ _.-])[a-z])|[ACRWacrw]\d+))(?![^\W_A-Z])"
)


def words(name: str) -> list[str]:
    """A name's words. A random id has none, whatever its letters happen to spell."""
    return (
        []
        if re.fullmatch(r"A[0-9A-Z]{9,20}|[0-9a-f]{12,}|(?:[A-Za-z]*\d+){3,}[A-Za-z]*", name)
        else all_words(name)
    )


def is_sentence(name: str) -> bool:
    return len(name.split()) > 3


def names_worker(name: str) -> bool:
    """Such as "coder" or "amt_worker_ids", and not "coder1" or "worker_age"."""
    own = [word for word in words(name) if word not in _FILLERS]
    if own[1:] == ["by"] or own == ["assigned", "to"]:
        return own[0].startswith(
            ("assign", "annot", "label", "cod", "rat", "complet", "review", "judg", "evalu")
        )
    short = own in (["ann"], ["anno"], ["human"]) and len(words(name)) == 1
    return key(name) in WORKER or (len(own) == 1 and own[0].removesuffix("s") in PEOPLE and not short)


def names_author(name: str) -> bool:
    return key(name) in AUTHOR


def hints_worker(name: str) -> bool:
    hints = {"name", "who", "person", "email", "initials", "pid", "wid", "student", "subject", "subj"}
    return not hints.isdisjoint(words(name)) and _THINGS.isdisjoint(words(name))


def about_worker(name: str) -> bool:
    """Such as "annotator_age"."""
    own = words(name)
    return len(own) > 1 and own[0] in PEOPLE and _ANSWERS.isdisjoint(own) and not names_worker(name)


def names_row(name: str) -> bool:
    """An id of the vote, or of the sitting in which it was given."""
    own = words(name)
    return len(own) > 1 and own[-1] in _ID_WORDS and own[-2] in _ROW_WORDS


def names_place(name: str) -> bool:
    """When in a worker's sitting something came, which says nothing of what it was."""
    return not {"trial", "order", "position", "batch", "round", "session"}.isdisjoint(words(name))


def names_item(name: str) -> bool:
    own = words(name)
    if key(name) in ITEM or not own:
        return key(name) in ITEM
    if names_worker(name) or about_worker(name) or names_row(name) or len(own) > _LONGEST:
        return False
    if own[-1] in _ID_WORDS and (own[-1] != "no" or not _THINGS.isdisjoint(own)):
        return _ANSWERS.isdisjoint(own) and not {"batch", "round", "trial", "user", "author"} & set(own)
    return own[0] == "id" or bool(re.search(r"[A-Z]{2}Id$", name))


def hints_item(name: str) -> bool:
    return not _THINGS.isdisjoint(words(name)[-1:])


def names_label(name: str) -> bool:
    own = words(name)
    return key(name) in LABEL or (0 < len(own) <= _LONGEST and not _ANSWERS.isdisjoint((own[0], own[-1])))


def names_question(name: str) -> bool:
    """A column that says which question a row answers."""
    return key(name) in _QUESTIONS


def names_fact(name: str) -> bool:
    own = words(name)
    if len(own) <= _LONGEST:
        return not _FACTS.isdisjoint(own)
    asked = r"(?i)\byour\b.{,20}\b(name|age|gender|sex|e-?mail|id|education|language|country)\b|how old are"
    return bool(
        re.search(rf"{asked}|\bconsent\b|agree to (take part|participate)|any (other )?comments", name)
    )


def names_quality(name: str) -> bool:
    """Something that is asked of a text, and no person's name."""
    own = words(name)
    return (
        "?" in name
        or is_sentence(name)
        or not _QUALITIES.isdisjoint(own)
        or bool(re.fullmatch(r"[Qq][_ ]?\d+\w?", name))
        or any(len(word) > 6 and word.endswith(_QUALITY_ENDINGS) and word not in _ANSWERS for word in own)
    )


def aside(name: str) -> str | None:
    """Why, by its name, a column holds something other than a worker's label."""
    own = words(name)
    if key(name) in TRUTH:
        return DERIVED
    if key(name) in ("status", "assignmentstatus"):
        return "bookkeeping"
    if len(own) > _LONGEST or (name.startswith(UNNAMED) and name != f"{UNNAMED}0"):
        return None
    return next((reason for reason, signs in _ASIDES.items() if not signs.isdisjoint(own)), None)


def names_text(name: str) -> bool:
    return key(name) in TEXT or key(name.rpartition(".")[2]) in TEXT


def are_nameless(names: Sequence[str]) -> bool:
    """Whether columns have only their places for names, or are the keys of JSON objects."""
    return all(re.fullmatch(r"column \d+|[VX]?\d+|(inner )?key", name) for name in names)


def like_workers(ids: Sequence[str]) -> bool:
    """Whether ids read as people's: "rater1", "w7", an address, or MTurk's or Prolific's."""
    shapes = r"A[0-9A-Z]{9,20}|[56][0-9a-f]{23}|\S+@\S+|[PUpu][_ ]?\d+"
    return bool(ids) and all(_CODER.fullmatch(each) or re.fullmatch(shapes, each) for each in ids)


def are_bare(ids: Sequence[str]) -> bool:
    """Whether ids are a letter and a number. "P7" may be a participant or a post."""
    return bool(ids) and all(re.fullmatch(r"[A-Za-z][_ ]?\d+", each) for each in ids)


def like_items(ids: Sequence[str]) -> bool:
    """Whether ids read as items': "doc1", "cat.jpg", or whole sentences."""

    def fits(name: str) -> bool:
        own = words(name) or [""]
        named = own[0] in _THINGS and any(map(str.isdigit, own))
        return named or is_sentence(name) or own[-1] in ("jpg", "jpeg", "png", "wav", "txt")

    return bool(ids) and all(map(fits, ids))


def coder_in(name: str) -> tuple[str, str] | None:
    """The worker in a name such as "rater 2 tone" or "tone_A1", and the rest of it."""
    if len(words(name)) > _LONGEST + 2 or not (found := _CODER.search(name)):
        return None
    rest = (part.strip(" _-.:()[]") for part in (name[: found.start()], name[found.end() :]))
    return found[1], "_".join(filter(None, rest))


def numbered(names: Sequence[str]) -> dict[str, dict[int, str]]:
    """Names that differ only in a number, by what they share: {"score": {1: "Score1", 2: "Score2"}}."""
    families: dict[str, dict[int, str]] = {}
    for name in names:
        if match := re.fullmatch(r"(.*?)(\d{1,6})(\D*)", name):
            stem = "_".join(filter(None, (match[1].strip(" _-.#(["), match[3].strip(" _-.)]"))))
            families.setdefault(stem.casefold(), {})[int(match[2])] = name
    for name in names:  # The first of several columns with one name has no number.
        if 2 in (family := families.get(name.casefold(), {})) and family[2].endswith("(2)"):
            family[1] = name
    return {stem: dict(sorted(family.items())) for stem, family in families.items() if len(family) > 1}


Grid = dict[str, dict[str, str]]


def crossed(names: Sequence[str]) -> list[Grid]:
    """Where names are every pairing of some first parts with some last parts: both ways to group them."""
    for pattern in (r"(.+)[_ .:-]+([^_ .:-]+)", r"([^_ .:-]+)[_ .:-]+(.+)", r"(.+?) *\[(.+)\]"):
        by_first: Grid = {}
        by_last: Grid = {}
        for match in filter(None, (re.fullmatch(pattern, name) for name in names)):
            by_first.setdefault(match[1], {})[match[2]] = by_last.setdefault(match[2], {})[match[1]] = match[
                0
            ]
        whole = sum(map(len, by_first.values())) == len(names) >= 0.8 * len(by_first) * len(by_last)
        if whole and min(len(by_first), len(by_last)) > 1:
            return [by_last, by_first]
    return []
