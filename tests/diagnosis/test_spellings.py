import pytest

from asr.alignment.placement import find_edits, splice
from asr.diagnosis.spellings import Speller
from asr.text.normalizers import get_normalizer


def spellings(tiny, reference, hypothesis, language):
    """Every form that the diagnosis would try for the wrong words."""
    tokenizer, normalizer = tiny.engine.model.tokenizer, get_normalizer("default", language)
    edits = find_edits(reference, hypothesis, normalizer)
    speller = Speller(tokenizer, tokenizer.encode(hypothesis), edits, normalizer, language)
    return {tokenizer.decode(form).strip() for slot in speller.slots([0]) for form in slot}


@pytest.mark.parametrize(
    ("language", "number", "expected"),
    [
        ("vi", "1250", "một nghìn hai trăm năm mươi"),
        ("ja", "300", "三 百"),
        ("am", "1250", "1250"),
        ("yo", "1250", "1250"),  # a language with no rules for numbers
        ("vi", "9" * 40, "9" * 40),
        ("de", "21", "einundzwanzig"),
        ("en", "1905", "nineteen oh-five"),
        ("en", "103", "one hundred and three"),
        ("en", "he's", "he has"),
    ],
)
def test_other_forms_are_tried_in_any_language(tiny, language, number, expected):
    assert expected in spellings(tiny, number, " xyz", language)


def test_an_error_is_corrected_with_the_chosen_alternative():
    hypothesis, normalizer = " He has eaten toast", get_normalizer("default", "en")
    edits = find_edits("he's eaten { the roast / roast }", hypothesis, normalizer)
    assert splice(hypothesis, edits) == " He has eaten roast"
