import pytest
from transformers.models.whisper.tokenization_whisper import LANGUAGES

from asr.text.languages import language_code


@pytest.mark.parametrize(
    ("code", "spellings"),
    [
        ("de", ["de", " DE ", "de-AT", "de_DE.UTF-8", "deu", "ger", "German", "Deutsch"]),
        ("jw", ["jv", "jav", "Javanese"]),
        ("no", ["nb", "nob", "nb-NO", "Norwegian"]),
        ("tl", ["fil", "Tagalog", "Filipino"]),
        ("zh", ["zh-CN", "cmn", "zho", "Chinese", "Mandarin", "zh_Hant"]),
        (None, [None, "", "N/A", "nan", "und", "xx", "Blorvish", "12"]),
    ],
)
def test_codes_and_names(code, spellings):
    assert [language_code(each) for each in spellings] == [code] * len(spellings)


def test_whispers_codes_and_names_all_come_back_as_its_codes():
    assert {code: language_code(code) for code in LANGUAGES} == {code: code for code in LANGUAGES}
    misread = {name for code, name in LANGUAGES.items() if language_code(name) != code}
    assert misread <= {"myanmar"}  # Whisper's name for Burmese
