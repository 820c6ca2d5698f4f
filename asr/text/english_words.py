"""The default normalizer's tables for English."""


def _table(text: str) -> dict[str, list[str]]:
    """Entries between semicolons: a word, then its phrases between commas."""
    entries = (entry.split(maxsplit=1) for entry in text.split(";"))
    return {word: [each.strip() for each in phrases.split(",")] for word, phrases in entries}


def _pairs(text: str) -> dict[str, str]:
    return {word: phrase for word, (phrase,) in _table(text).items()}


_AUXILIARIES = "does did is are was were has have had could should would do"
# Words that always stand for others.
REPLACEMENTS = _pairs(
    """mr mister; mrs missus; vs versus; etc et cetera; etcetera et cetera; ok okay; mkay okay;
    alright all right; til till; % percent; & and; + plus; = equals; @ at; ° degrees; ¢ cents;
    ± plus or minus; × times; < less than; > greater than; ≤ at most; ≥ at least; ♯ sharp; ♭ flat;
    μg mcg; ug mcg; mgs mg; mls ml; lbs lb; kgs kg; hrs hr; mins min; secs sec; yrs yr;
    won't will not; can't can not; cannot can not; shan't shall not; ain't aint; let's let us;
    y'all you all; y'know you know; c'mon come on; ma'am madam; gonna going to; wanna want to;
    gotta got to; kinda kind of; sorta sort of; outta out of; lemme let me; gimme give me;
    woulda would have; coulda could have; shoulda should have; dunno do not know"""
) | {f"{verb}nt": f"{verb} not" for verb in _AUXILIARIES.split()}
CLITICS = {"n't": "not", "'re": "are", "'ll": "will", "'ve": "have", "'m": "am"}
# Words that may stand for others.
ABBREVIATIONS = _table(
    """dr doctor, drive; st saint, street; prof professor; capt captain; col colonel; gen general;
    lt lieutenant; sgt sergeant; gov governor; rev reverend; sen senator; jr junior; sr senior;
    ms miss, miz; esq esquire; ave avenue; rd road; blvd boulevard; ln lane; hwy highway;
    apt apartment; mt mount; ft fort, foot, feet; dept department; appt appointment;
    approx approximately; inc incorporated; ltd limited; corp corporation; eg for example;
    ie that is; cuz because; coz because; jan january; feb february; mar march; apr april;
    jun june; jul july; aug august; sep september; sept september; oct october; nov november;
    dec december; tues tuesday; thurs thursday; fri friday; minus negative"""
)
# These may be plural too. Those of one letter are units only after a number.
UNITS = _table(
    """mg milligram; mcg microgram; g gram; kg kilogram, kilo; lb pound; oz ounce; l liter;
    ml milliliter; dl deciliter; cc cubic centimeter; mm millimeter; cm centimeter; m meter;
    km kilometer; mi mile; yd yard; tsp teaspoon; tbsp tablespoon; mmol millimole; kcal calorie;
    iu international unit; mph miles per hour, miles an hour; kph kilometers per hour;
    bpm beats per minute; mmhg millimeters of mercury; ms millisecond; sec second; min minute;
    h hour; hr hour; wk week; yr year; kb kilobyte; mb megabyte; gb gigabyte; tb terabyte;
    hz hertz; khz kilohertz; mhz megahertz; ghz gigahertz; v volt; w watt; kw kilowatt; x times;
    degrees degree"""
)
TEMPERATURES = _table("c celsius, centigrade; f fahrenheit")  # after "degrees"
FRACTIONS = _table("2 half, halves; 3 thirds; 4 quarter, quarters, fourths; 5 fifths; 8 eighths")
_MONTHS = "january february march april may june july august september october november december"
MONTHS = frozenset({form for month in _MONTHS.split() for form in (month, month[:3], "sept")})
# The first word of a compound that is also written apart, and the words that can follow it.
COMPOUNDS = _table(
    """to day, days, morrow, morrows, night, nights; good bye, night; e mail, mails, mailed;
    per cent; oh clock; every day; wi fi; health care; day care; child care;
    web site, sites; on line;
    off line; cell phone, phones; smart phone, phones; any more, time; light headed, headedness;
    heart burn, beat, beats; head ache, aches; stomach ache, aches; back ache; tooth ache;
    ear ache; gall bladder, stones; blood work; pain killer, killers; check up, ups; follow up;
    life style; week end, ends; data base, set, sets; time line, frame; under went; x ray, rays;
    co operate, operation, ordinate, ordination, exist, worker, workers"""
)
PREFIXES = frozenset({"re", "pre", "non", "anti", "semi", "multi"})  # before any longer word
# Entries that are wrong in Whisper's table of British spellings, or missing from it.
SPELLINGS = _pairs(
    """archaeology archeology; flyer flier; philtre philter; philtres philters; pummelled pummeled;
    pummelling pummeling; snowploughs snowplows; oedema edema; ischaemic ischemic; achey achy;
    ischaemia ischemia; coeliac celiac; haematoma hematoma"""
)
