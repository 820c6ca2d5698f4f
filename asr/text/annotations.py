"""What a transcriber writes that is no word: notes such as (laughs), tags, and cut-off words."""

import re

# A note is made of these words alone. Any other text in brackets was said, or wrongly written.
_EVENTS = """
    applause audio beep bell blank breath buzz chatter cheer chuckle clap click clear cough cross
    crosstalk crying exhale foreign gasp giggle groan grunt hesitation hum inaudible indiscernible
    indistinct inhale laugh laughter lipsmack mumble music noise nonspeech overlap pause ring scoff
    sic sigh sil silence smack sneeze sniff sniffle snort sob static stutter swallow unclear unin
    unintelligible unk whisper whistle yawn sta int spk fil spn nsn
    lacht lachen gelächter hustet husten räuspert seufzt musik applaus unverständlich geräusch
    rire rit toux tousse soupir musique applaudissement bruit risa ríe tos música aplauso ruido
    ininteligible risata risate musica riso gelach muziek смех смеется музыка аплодисменты
    неразборчиво шум кашель 笑 笑声 音乐 音樂 掌声 咳嗽 音楽 拍手
"""
_DETAILS = """
    all audience baby background both deep deeply dog door dramatic everyone gentle heavily heavy
    language light lip long loud loudly mouth nervous nervously phone play short soft softly speak
    speaker speaking speech spoken talk throat upbeat vocal vocalized voice word in at and his her
    their
"""
_FORMS = ("", "s", "es", "d", "ed", "ing")


def _inflected(words: str) -> frozenset[str]:
    stems = {stem for word in words.split() for stem in (word, word + word[-1], word.rstrip("e"))}
    return frozenset(
        {word + end for word in words.split() for end in _FORMS} | {stem + "ing" for stem in stems}
    )


_EVENT_WORDS = _inflected(_EVENTS)
_NOTE_WORDS = _EVENT_WORDS | _inflected(_DETAILS)
_OPENING = re.compile(r"[\[(<{*+%（【]")
_BRACKETED = re.compile(
    r"[\[({（【][^\[\](){}（）【】]{1,80}[\])}）】]|<[^<>]{1,80}>|\*[^*]{1,80}\*|\+\+\w{1,80}\+\+"
)
_TAG = re.compile(r"""</?[A-Za-z_][\w:-]*(?:\s+[\w:-]+=(?:"[^"]*"|'[^']*'|\w+))*\s*/?>""")
_TIME = re.compile(r"\[[\d\s.,>-]*\d:\d\d[\d\s:.,>-]*\]|\(\d+:\d\d:\d\d\)")
_LETTERS = re.compile(r"[^\W\d_]+")
_HESITATION = re.compile(r"(?<!\S)%(?:hes\w*|u[hm]|e[hr]|ah|[hm]m)\b", re.IGNORECASE)

_FRAGMENT = re.compile(r"(?<![\w'’-])([^\W\d_]+(?:['’][^\W\d_]*)?)[-‐](?![\w-])")
_FRAGMENT_END = re.compile(r"[-‐](?![\w-])")
# In "pre- and post-war" or "Ein- und Ausgang", the first word is whole.
_CONJUNCTION = re.compile(r"(?i),?\s+(?:and|or|to|und|oder|bis|bzw|sowie|en|of|och|og|eller|ja)\s")


def remove_notes(text: str) -> str:
    if not _OPENING.search(text):
        return text
    return _BRACKETED.sub(_unless_note, _HESITATION.sub(" ", text))


def _unless_note(match: re.Match[str]) -> str:
    words = set(_LETTERS.findall(match[0].lower()))
    is_note = words <= _NOTE_WORDS and not words.isdisjoint(_EVENT_WORDS)
    return " " if is_note or _TAG.fullmatch(match[0]) or _TIME.fullmatch(match[0]) else match[0]


def split_at_fragments(text: str, whole_words: frozenset[str]) -> list[str]:
    """Text, then a cut-off word such as the `th` of "th-", then text, and so on.

    `whole_words` mean too much to be dropped for a dash after them.
    """
    parts, position = [], 0
    for match in _FRAGMENT.finditer(text) if _FRAGMENT_END.search(text) else ():
        stem = match[1].lower().replace("’", "'")
        suspended = len(stem) > 2 and _CONJUNCTION.match(text, match.end())
        if not (suspended or stem in whole_words or stem.endswith("n't")):
            parts += [text[position : match.start()], match[1]]
            position = match.end()
    return [*parts, text[position:]]
