import pickle
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from num2words import num2words

import asr
from asr.errors import UsageError
from asr.text.guessing import guess_language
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
    ("three to five", "3-5"),
    ("ten to fifteen percent", "10 – 15%"),
    ("1990 to 1995", "1990-1995"),
    ("five hundred to a thousand", "500-1000"),
    ("we won two one", "we won 2-1"),
    ("Main Street", "Main St."),
    ("Saint John on Elm Drive by Fifth Avenue", "St. John on Elm Dr. by 5th Ave."),
    ("fifty milligrams", "50 mg"),
    ("a five hundred milligram tablet", "a 500mg tablet"),
    ("take two fifty milligrams", "take 250 mg"),
    ("take two fifty milligram tablets", "take two 50 mg tablets"),
    ("two milliliters per kilogram", "2 mL/kg"),
    ("thirty eight point five degrees Celsius", "38.5°C"),
    ("one twenty over eighty", "120/80"),
    ("seven out of ten", "7/10"),
    ("twenty four seven", "24/7"),
    ("three quarters of a cup", "3/4 of a cup"),
    ("two and a half", "2½"),
    ("point five", ".5"),
    ("ten o'clock", "10:00"),
    ("at ten", "at 10:00"),
    ("nine oh five", "09:05"),
    ("ten thirty", "10.30"),
    ("five fifty", "$5.50"),
    ("May fifth", "May 5"),
    ("number five", "No. 5"),
    ("number five", "#5"),
    ("a twenty second delay", "a 20-second delay"),
    ("nineteen ninety nineteen ninety one", "1990, 1991"),
    ("(412) 268 0144", "4122680144"),
    ("020 7946 0958", "02079460958"),
    ("one eight hundred five five five twelve twelve", "1-800-555-1212"),
    ("1,250,000", "1250000"),
    ("he has eaten", "he's eaten"),
    ("he is eating", "he's eating"),
    ("she had left and I would go", "she'd left and I'd go"),
    ("the pain has gone", "the pain's gone"),
    ("I should not have", "I shouldn't've"),
    ("because I am going", "'cause I'm goin'"),
    ("Wi-Fi", "wifi"),
    ("WI FI", "WiFi"),
    ("x-ray follow-up", "xray followup"),
    ("C sharp", "C#"),
    ("type O negative", "type O-"),
    ("mm-hmm", "Mhm."),
    ("uh huh", "Mm hmm"),
    ("uh-uh", "UH UH"),
    ("go to the ER", "GO TO THE ER"),
    ("go to the E R", "go to the E.R."),
    ("I- I think", "I I think"),
    ("three million dollars", "$3M"),
    ("a PhD at example dot com", "a Ph.D. at example.com"),
]
IGNORED = """uhh | er | %HESITATION | th- | (laughs) | [inaudible 00:01:02] | <UNIN/>
| Ummm, | Erm... | hmm
| ah | wh- | Sh- | [clears throat] | (Phone ringing) | {NOISE} | <COMMA> | *coughs* | [00:12:31]
| [BLANK_AUDIO] | ++BREATH++ | <INAUDIBLE_SPEECH/> | ♪ | (( )) | um-uh"""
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
    ("take two 50 mg", "take 250 mg"),
    ("take 2 50 mg", "take 250 mg"),
    ("take 2 50 mg", "take 2.50 mg"),
    ("two hundred 50 mg tablets", "250 mg tablets"),
    ("35 days", "3-5 days"),
    ("thirty five days", "three five days"),
    ("one two", "twelve"),
    ("2-1", "21"),
    ("10³", "103"),
    ("once", "11"),
    ("10:30", "1030"),
    ("1/2", "1-2"),
    (".5 mg", "5 mg"),
    ("1.250", "1,250"),
    ("5 mg", "5 mcg"),
    ("5 mm", "5"),
    ("<5", ">5"),
    ("C#", "C"),
    ("C++", "C"),
    ("type A-", "type B-"),
    ("mm-hmm", "uh-uh"),
    ("uh-huh", "uh-uh"),
    ("Mm-hmm.", "Mm-mm."),
    ("any pain mm-hmm", "any pain"),
    ("go to the ER", "go to the"),
    ("to err", "to"),
    ("I do not- sorry", "I do sorry"),
    ("two- or three-day", "five- or three-day"),
    ("pre- and post-war", "and post-war"),
    ("a fever (no cough)", "a fever"),
    ("he has", "he is"),
    ("he's", "he'd"),
    ("saint", "street"),
    ("no. I can", "number I can"),
    ("a symptomatic case", "asymptomatic case"),
]
SAME_ABROAD = [
    ("de", "zwanzig", "20"),
    ("de", "1.250", "1250"),
    ("de", "tausend zweihundert fünfzig", "1.250"),
    ("de", "minus fünf Grad", "-5 Grad"),
    ("de", "zwei Komma fünf Prozent", "2,5 %"),
    ("de", "am dritten Mai neunzehnhundertvierundachtzig", "am 3. Mai 1984"),
    ("de", "drei bis fünf", "3-5"),
    ("de", "ähm ja (lacht) E-Mail", "ja Email"),
    ("fr", "soixante-sept", "67"),
    ("fr", "quatre vingt dix neuf euros", "99 €"),
    ("fr", "mille deux cent cinquante", "1\u202f250"),
    ("fr", "septante", "70"),
    ("fr", "le premier", "le 1er"),
    ("es", "doscientas treinta y una", "231"),
    ("it", "un milione", "1000000"),
    ("ru", "в тысяча девятьсот восемьдесят четвёртом году", "в 1984 году"),
    ("ru", "около двухсот", "около 200"),
    ("pl", "dwadzieścia jeden", "21"),
    ("hi", "पांच सौ", "५००"),
    ("vi", "hai mươi mốt", "21"),
    ("zh", "三百", "300"),
    ("zh", "两千个人", "2000个人"),
    ("zh", "二零二四年", "2024年"),
    ("zh", "百分之三点五", "3.5%"),
    ("cmn-Hant", "一萬", "10,000"),
    ("Japanese", "千二百五十円", "1,250円"),
    ("de", "zehn Uhr dreißig", "10:30 Uhr"),
    (None, "zwanzig", "20"),
    (None, "soixante-sept", "67"),
    (None, "三百", "300"),
    (None, "es sind zwanzig", "es sind 20"),
    (None, "es sind 1.250", "es sind 1250"),
]
DIFFERENT_ABROAD = [
    ("de", "-5 Grad", "5 Grad"),
    ("de", "1,250", "1250"),
    ("de", "3,5", "3-5"),
    ("de", "3-5", "35"),
    ("de", "ein", "eine"),
    ("de", "dritte", "3"),
    ("de", "zwei drei", "23"),
    ("de", "es geht um ihn", "es geht ihn"),
    ("de", "Ein- und Ausgang", "und Ausgang"),
    ("de", "C#", "C"),
    ("fr", "soixante-sept", "77"),
    ("zh", "三百", "30"),
    ("zh", "气温-5度", "气温5度"),
    ("ru", "два", "две"),
]


def errors(reference, hypothesis, language="en", normalizer="default"):
    result = asr.score([reference], [hypothesis], language=language, normalizer=normalizer)
    assert sum(span.errors for span in result.utterances[0].align()) == result.counts.errors
    return result.counts.errors


@pytest.mark.parametrize("language", ["en-GB", None])
@pytest.mark.parametrize(("one", "other"), SAME)
def test_forms_of_the_same_speech_are_equal(one, other, language):
    assert errors(one, other, language) == errors(other, one, language) == 0
    assert errors(one, "", language) > 0


@pytest.mark.parametrize("language", ["en", None])
@pytest.mark.parametrize(("one", "other"), DIFFERENT)
def test_different_words_stay_different(one, other, language):
    assert errors(one, other, language) > 0 and errors(other, one, language) > 0


@pytest.mark.parametrize(("language", "one", "other"), SAME_ABROAD)
def test_forms_are_equal_in_other_languages(language, one, other):
    test_forms_of_the_same_speech_are_equal(one, other, language)


@pytest.mark.parametrize(("language", "one", "other"), DIFFERENT_ABROAD)
def test_words_stay_different_in_other_languages(language, one, other):
    test_different_words_stay_different(one, other, language)


@pytest.mark.parametrize("language", ["en", None, "N/A"])
@pytest.mark.parametrize("note", [each.strip() for each in IGNORED.split("|")])
def test_what_is_no_word_is_ignored(note, language):
    assert get_normalizer("default", language)(f"{note} so {note} fine {note}") == "so fine"


@pytest.mark.parametrize("language", ["en", "de"])
@pytest.mark.parametrize("layout", ["{}{}{}", "{}-{}-{}", "({}) {}-{}", "{} {} {}", "{}.{}.{}"])
def test_each_wrong_digit_of_a_phone_number_counts(layout, language):
    right, one, ten = (
        layout.format(number[:3], number[3:6], number[6:])
        for number in ("4122681144", "4122681145", "9753579735")
    )
    assert (errors(right, one, language), errors(right, ten, language)) == (1, 10)


def test_a_reading_makes_no_error_smaller_and_no_reference_longer():
    assert errors("six seven five", "") == errors("six seven five", "one two three") == 3
    assert errors("R U B O U T", "R-U-B-O-U-D") == 1
    for hypothesis in ("ten", "ten o'clock", "nine"):
        assert asr.score(["at 10:00"], [f"at {hypothesis}"]).counts.reference_words == 2


@pytest.mark.parametrize("language", ["de", "fr", "es", "nl", "pt", "ru", "pl", "ja", "tr"])
def test_any_number_as_num2words_spells_it_matches_its_digits_alone(language):
    rng = random.Random(0)
    for number in [rng.randrange(2, 10**size) for size in (2, 3) for _ in range(15)]:
        spelled = num2words(number, lang=language)
        assert errors(spelled, str(number), language) == 0, spelled
        assert errors(spelled, str(number + 1), language) > 0


@pytest.mark.parametrize("normalizer", ["default", "whisper"])
def test_chinese_scores_the_same_without_its_language(normalizer):
    references = ["數百種 Linux 系統，價格是三百元。", "你好"]
    hypotheses = ["数百种Linux系统价格是300元", "你号"]
    guessed, given = (
        asr.score(references, hypotheses, language=language, normalizer=normalizer).counts
        for language in (None, "zh")
    )
    assert guessed == given
    assert guessed.errors == 1 or normalizer == "whisper"


def test_a_users_equivalences(tmp_path):
    path = tmp_path / "same.txt"
    path.write_text("# ours\r\nGP = family doctor = G.P.s\r\n\r\nyeah=yes\r\n", "utf-16")
    texts = "Yeah, my GP's office, the GP", "yes my GP's office the family doctor"
    normalizer = pickle.loads(pickle.dumps(asr.with_equivalences(path)))
    assert (errors(*texts), errors(*texts, normalizer=normalizer)) == (3, 0)
    assert errors("the GP", "the family lawyer", normalizer=normalizer) == 2
    assert errors("a b", "c", normalizer=asr.with_equivalences([("c", "a b")], "none")) == 0
    path.write_text("yeah = yes\nGP, family doctor\n")
    with pytest.raises(UsageError, match="same.txt:2: needs two phrases"):
        asr.with_equivalences(path)


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "archaeology", "archeology"),
        ("en", "He said (quietly) yes", "he said quietly yes"),
        ("en", "Oh, no! Um, am I a café? Mm.", "oh no am i a cafe"),
        ("de", "Es geht um die Straße, schön!", "es geht um die strasse schön"),
        ("und", "Es geht um schöne Dinge", "es geht um schöne dinge"),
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


# Only capitals tell "the ER" from "the er", and "type A-" from a word that was cut off.
TEXTS = [text for pair in SAME + DIFFERENT for text in pair]
PHRASES = st.lists(st.sampled_from([text for text in TEXTS if not re.search("ER$|-$", text)]))


@given(PHRASES, st.sampled_from([", ", ". ", "! ", " — ", '" "', "\n"]))
def test_case_and_punctuation_never_matter(phrases, mark):
    normalize = get_normalizer("default", "en")
    assert normalize(mark.join(phrases).upper()) == normalize(" ".join(phrases).lower())


ANY_TEXT = st.text() | st.text("0123456789.,:$-/'s ٣½#%") | PHRASES.map(" ".join)


@settings(deadline=None)
@given(ANY_TEXT, ANY_TEXT, st.sampled_from(["en", "de", "zh", "am", "und", None]))
def test_any_text_gives_words_between_single_spaces(text, other, language):
    normalized = get_normalizer("default", language)(text)
    assert normalized == " ".join(normalized.split())
    longest = max(len(get_normalizer("default", language).words(each)) for each in (text, other))
    assert "{" in text or errors(text, other, language or "en") <= longest


def test_whisper_equals_the_copy_in_transformers():
    from transformers.models.whisper import english_normalizer as oracle
    from whisper_normalizer.english import EnglishSpellingNormalizer

    english = oracle.EnglishTextNormalizer(EnglishSpellingNormalizer().mapping)
    texts = [text for pair in SAME + DIFFERENT for text in pair] + ["kinda sorta dunno"]
    words = "one o oh thousand million 1 1.5 $1 1% 007 and a half point st dr mm 3:30 John's , ."
    seeded = random.Random(0)
    texts += [" ".join(seeded.choices(words.split(), k=5)) for _ in range(1000)]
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
    assert guess_language(["Es geht um das Geld"]) == "und"
    assert guess_language(["Mr. Smith"]) is None
    assert (guess_language(["你好 Linux"]), guess_language(["東京の大学"])) == ("zh", "ja")
