import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asr.errors import UsageError
from asr.text.english import guess_language
from asr.text.normalizers import get_normalizer

SAME = [
    ("don’t", "don't"),
    ("ten thirty", "10:30"),
    ("one two three", "1, 2, 3"),
    ("a hundred", "one hundred"),
    ("U.S.A.", "USA"),
    ("to-day", "today"),
    ("TO MORROW", "tomorrow"),
    ("U S A", "U.S.A."),
    ("a U.S. citizen", "a US citizen"),
    ("MISTER J R SMITH", "Mr. J.R. Smith"),
    ("WELL KNOWN", "well-known"),
    ("the colour of the theatre's neighbour's", "the color of the theaters neighbors"),
    ("archaeology", "archeology"),
    ("I CANNOT HE HAS BEEN", "I can't; he's been"),
    ("NINETEEN OH FIVE", "1905"),
    ("the nineteen eighties", "the 1980s"),
    ("the twenty first and the twelfth", "the 21st and the 12th"),
    ("one hundred and third", "103rd"),
    ("twelve hundred and six", "1,206"),
    ("between one hundred and two hundred", "between 100 and 200"),
    ("two thousand or three thousand", "2,000 or 3000"),
    ("two thousand and three thousand", "2,000 and 3000"),
    ("five dollars and fifty cents", "$5.50"),
    ("fifty cents", "$0.50"),
    ("a five dollar bill", "a $5 bill"),
    ("two and a half million pounds", "£2.5 million"),
    ("three point one four", "3.14"),
    ("zero point oh five per cent", "0.05%"),
    ("minus five degrees", "-5°"),
    ("ten P M", "10:00 p.m."),
    ("five millimetres", "5mm"),
    ("R U B O U T", "R-U-B-O-U-T"),
    ("SIX SEVEN FIVE", "675"),
    ("G M E F THREE NINE", "GMEF39"),
    ("FOUR ONE TWO TWO SIX EIGHT OH ONE DOUBLE FOUR", "412-268-0144"),
    ("O I see", "Oh, I see"),
    ("yes [noise] <unk> uh no", "yes no"),
    ("ｆｕｌｌ co\u00adoperate", "full co-operate"),
]
DIFFERENT = [
    ("किताब", "कुतुब"),
    ("Silly con Valley", "Silicon Valley"),
    ("A Eye", "AI"),
    ("he said (quietly) yes", "he said yes"),
    ("he said [quietly] yes", "he said yes"),
    ("we'll", "well"),
    ("it's", "its"),
    ("John's", "John is"),
    ("fifteen", "fifty"),
    ("3.5", "35"),
    ("1/2", "12"),
    ("-5", "5"),
    ("$5", "£5"),
    ("5%", "5"),
    ("one second", "twelfth"),
    ("Oh, no", "zero no"),
    ("a million", "a billion"),
    ("cause", "because"),
]


@pytest.mark.parametrize("language", ["en-GB", None])
@pytest.mark.parametrize(("one", "other"), SAME)
def test_forms_of_the_same_speech_are_equal(one, other, language):
    normalize = get_normalizer("default", language)
    assert normalize(one) == normalize(other) != ""


@pytest.mark.parametrize("language", ["en", None])
@pytest.mark.parametrize(("one", "other"), DIFFERENT)
def test_different_words_stay_different(one, other, language):
    normalize = get_normalizer("default", language)
    assert normalize(one) != normalize(other)


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "archaeology", "archeology"),
        ("en", "He said (quietly) yes", "he said quietly yes"),
        ("en", "Oh, no! Um, am I a café? Mm.", "oh no am i a cafe"),
        ("de", "Es geht um die Straße, schön!", "es geht um die strasse schön"),
        (None, "Es geht um schöne Dinge", "es geht um schöne dinge"),
        ("fr", "Il y a l’œuf à six euros", "il y a l oeuf à six euros"),
        ("pl", "Ten pies", "ten pies"),
        ("ru", "Ещё и в мой", "еще и в мой"),
        ("tr", "IŞIK İzmir", "ışık izmir"),
        ("hi", "मैं किताब हूँ।", "मैं किताब हूँ"),
        ("zh-CN", "數百種 Linux。", "数 百 种 linux"),
        ("ja", "東京のコーヒー", "東 京 の コ ー ヒ ー"),
    ],
)
def test_default_output(language, text, expected):
    assert get_normalizer("default", language)(text) == expected


UNITS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
UNITS = ["", *UNITS.split(), "sixteen", "seventeen", "eighteen", "nineteen"]
TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]


def spell(number, joint):
    for size, name in [
        (10**9, "billion"),
        (10**6, "million"),
        (1000, "thousand"),
        (100, "hundred"),
    ]:
        if number >= size:
            rest = number % size
            link = joint if 0 < rest < 100 else ""
            return f"{spell(number // size, joint)} {name} {link} {spell(rest, joint)}"
    return UNITS[number] if number < 20 else f"{TENS[number // 10 - 2]} {UNITS[number % 10]}"


GROUPS = st.lists(st.sampled_from([0, 0, 1, 100, 101]) | st.integers(0, 999), max_size=3)


@settings(max_examples=300)
@given(st.integers(2, 999), GROUPS, st.sampled_from(["", "and"]))
def test_any_number_in_words_gives_its_digits(number, groups, joint):
    for group in groups:
        number = 1000 * number + group
    normalize = get_normalizer("default", "en")
    assert normalize(spell(number, joint)) == normalize(f"{number:,}") == str(number)


PHRASES = st.lists(st.sampled_from([text for pair in SAME + DIFFERENT for text in pair]))


@given(PHRASES, st.sampled_from([", ", ". ", "! ", " — ", '" "', "\n"]))
def test_case_and_punctuation_never_matter(phrases, mark):
    normalize = get_normalizer("default", "en")
    assert normalize(mark.join(phrases).upper()) == normalize(" ".join(phrases).lower())


@given(st.text() | st.text("0123456789.,:$-/'s ٣½"), st.sampled_from(["en", "de", None]))
def test_any_text_gives_words_between_single_spaces(text, language):
    normalized = get_normalizer("default", language)(text)
    assert normalized == " ".join(normalized.split())


def test_whisper_equals_the_copy_in_transformers():
    from transformers.models.whisper import english_normalizer as oracle
    from whisper_normalizer.english import EnglishSpellingNormalizer

    english = oracle.EnglishTextNormalizer(EnglishSpellingNormalizer().mapping)
    texts = [text for pair in SAME + DIFFERENT for text in pair] + ["kinda sorta dunno"]
    assert list(map(get_normalizer("whisper").words, texts)) == [english(t).split() for t in texts]
    german = "Es geht (nicht) um zwölf Straßen"
    assert get_normalizer("whisper", "de")(german) == oracle.BasicTextNormalizer()(german)


def test_none_does_nothing_and_other_names_are_refused():
    assert get_normalizer("none", "zh")(" Mr.  X, 你好 ") == "Mr. X, 你好"
    with pytest.raises(UsageError, match="default, whisper, none"):
        get_normalizer("basic")


def test_english_is_told_from_other_languages():
    assert guess_language(["HE HOPED THERE WOULD BE STEW AND TURNIPS"]) == "en"
    assert guess_language(["Es geht um das Geld"] * 50) == "und"
    assert guess_language(["Mr. Smith"]) is None
