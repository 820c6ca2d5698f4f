"""How numbers and signs are said, in each language that Unicode's CLDR has rules for."""

import re
from contextlib import suppress
from functools import cache, lru_cache

from unicode_rbnf import FormatPurpose, RbnfEngine

MINUS, RANGE = "−", "–"  # the normalized words for the signs of -5 and 3-5

_LOCALES = {"fr": ("fr", "fr_BE", "fr_CH"), "pt": ("pt", "pt_PT"), "sr": ("sr", "sr_Latn")}
_LOCALES |= {"tl": ("fil",)}
_SPELLABLE = re.compile(r"\d{1,15}(\.\d{1,15})?")
# Everyday forms that CLDR lacks: what its text may have, and what may be said in its place.
_VARIANTS = {
    "en": [("hundred (?!thousand|million)", "hundred and ")],
    "de": [("^ein(?=hundert|tausend)", ""), ("^zwei$", "zwo")],
    "ru": [(r"^одн\w+ (?=тысяч)", "")],
    "uk": [(r"^одн\w+ (?=тисяч)", "")],
    "hi": [("ँ", "ं"), ("़", ""), ("^छह$", "छः"), ("^एक (?=सौ|हज़ार)", "")],
    "vi": [("nghìn", "ngàn"), ("lẻ", "linh"), ("tư$", "bốn")],
    "zh": [("〇", "零"), ("^一$", "幺"), ("二(?=[千万亿])", "两"), ("(?<=[百千万].)[十百千]$", "")],
    "ja": [("・", "点"), ("^千", "一千")],
}
# A sign or a unit, then its names between commas.
_SIGNS = {
    "de": "– bis; % prozent; € euro; $ dollar; ° grad; + plus; & und; km kilometer; m meter; "
    "cm zentimeter; kg kilogramm, kilo; g gramm; mg milligramm; l liter; ml milliliter",
    "fr": "– à; % pour cent, pourcent; € euro, euros; $ dollar, dollars; ° degré, degrés; + plus; "
    "& et; h heure, heures; km kilomètre, kilomètres; cm centimètre, centimètres; "
    "kg kilo, kilos, kilogramme, kilogrammes; g gramme, grammes; mg milligramme, milligrammes",
    "es": "– a; % por ciento; € euro, euros; $ dólar, dólares, peso, pesos; ° grado, grados; "
    "+ más; km kilómetro, kilómetros; kg kilo, kilos, kilogramos; mg miligramo, miligramos",
    "it": "– a; % per cento, percento; € euro; $ dollaro, dollari; ° grado, gradi; + più; "
    "km chilometro, chilometri; kg chilo, chili; mg milligrammo, milligrammi",
    "pt": "– a; % por cento; € euro, euros; $ dólar, dólares; ° grau, graus; + mais; "
    "km quilômetro, quilômetros; kg quilo, quilos; mg miligrama, miligramas",
    "nl": "– tot; % procent; € euro; $ dollar; ° graad, graden; + plus; km kilometer; kg kilo",
    "ru": "– до; % процент, процента, процентов; € евро; $ доллар, доллара, долларов; "
    "₽ рубль, рубля, рублей; ° градус, градуса, градусов; + плюс",
    "hi": "– से; % प्रतिशत; ₹ रुपये, रुपए; − माइनस",
    "zh": "– 到, 至; ° 度; ¥ 元; $ 美元; − 零下",
    "ja": "– から; % パーセント; ° 度; ¥ 円; $ ドル",
}


@lru_cache(2**16)
def spell_number(number: str, language: str, ordinal: bool = False) -> list[str]:
    """The ways to say a number such as 1250 or 2.5, in every gender and case; perhaps none."""
    if not _SPELLABLE.fullmatch(number):
        return []
    purposes = [FormatPurpose.ORDINAL if ordinal else FormatPurpose.CARDINAL]
    if not ordinal and len(number) == 4 and number.isdecimal():
        purposes.append(FormatPurpose.YEAR)
    texts: list[str] = []
    for engine in _engines(language):
        for purpose in purposes:
            # The library raises many kinds of error where a language lacks a rule.
            with suppress(Exception):
                texts += engine.format_number(number, purpose).text_by_ruleset.values()
        if not ordinal and len(number) > 2 and number.isdecimal():  # room 305, or a Chinese year
            with suppress(Exception):
                texts.insert(1, " ".join(engine.format_number(digit).text for digit in number))
    for pattern, replacement in _VARIANTS.get(language, ()):
        texts += [re.sub(pattern, replacement, text) for text in texts]
    # Where it has no words it falls back on digits, which may be rounded.
    return [text for text in dict.fromkeys(texts) if not re.search(r"\d", text)]


def sign_names(sign: str, language: str) -> list[str]:
    return _sign_table(language).get(sign, [])


@cache
def _sign_table(language: str) -> dict[str, list[str]]:
    entries = (entry.split(maxsplit=1) for entry in _SIGNS.get(language, "").split(";") if entry)
    table = {sign: names.split(", ") for sign, names in entries}
    for engine in _engines(language):
        with suppress(Exception):
            negative, positive = (engine.format_number(number).text for number in (-7, 7))
            table.setdefault(MINUS, []).append(negative.replace(positive, ""))
    return table


@cache
def _engines(language: str) -> list[RbnfEngine]:
    supported = RbnfEngine.get_supported_languages()
    locales = _LOCALES.get(language, (language,))
    return [RbnfEngine.for_language(locale) for locale in locales if locale in supported]
