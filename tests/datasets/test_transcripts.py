"""The same conversation in every format, and what tells the formats apart."""

import json

import pysubs2
import pytest
from praatio import textgrid

import asr
from asr.datasets import FORMATS
from asr.datasets.formats import READERS, format_named
from asr.datasets.transcripts import read_transcripts
from asr.errors import AsrError, UsageError
from tests.datasets.files import make

TURNS = [("Ann", 0.5, 2.0, "Good morning, Ben."), ("Ben", 2.5, 4.0, "It costs 20")]
WORDS = "Good morning, Ben. It costs 20"


def grid(tiers):
    text = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n9\n<exists>\n'
    text += f"{len(tiers)}\n"
    for name, intervals in tiers.items():
        text += f'"IntervalTier"\n"{name}"\n0\n9\n{len(intervals)}\n'
        text += "".join(f'{start}\n{end}\n"{words}"\n' for start, end, words in intervals)
    return text


WITH_SPEAKERS = {
    "call.stm": ";; a comment\ncall 1 Ann 0.5 2.0 <o,f0,female> Good morning, Ben.\n"
    "call 1 Ben 2.5 4.0 It costs 20\n",
    "call.srt": "1\n00:00:00,500 --> 00:00:02,000\nAnn: <i>Good</i> morning,\n{\\an8}Ben.\n\n"
    "2\n00:00:02,500 --> 00:00:04,000\nBen: It costs\n20\n",
    "call.vtt": "WEBVTT - a call\n\nNOTE made by hand\n\nfirst\n00:00.500 --> 00:02.000 line:0\n"
    "<v Ann>Good&nbsp;morning, Ben.</v>\n\nNOTE\nunsure\n\n3f2a/12-0\n00:02.500 --> 00:04.000\n"
    "<v.loud Ben>It <c.red>costs</c>\n20\n",
    "call.TextGrid": grid({name: [(start, end, text)] for name, start, end, text in TURNS}),
    "call.seglst.json": json.dumps(
        [
            {"session_id": "call", "speaker": n, "start_time": s, "end_time": str(e), "words": t}
            for n, s, e, t in reversed(TURNS)
        ],
        indent=1,
    ),
    "call.csv": "Speaker;Start time;End time;Text\nAnn;0:00,5;0:02;Good morning, Ben.\n"
    "Ben;2,5;4;It costs 20\n",
    "call.json": json.dumps(
        {"segments": [{"speaker": n, "start": s, "end": e, "text": t} for n, s, e, t in TURNS]}
    ),
    "call.txt": "[00:00.5 --> 00:02.0] Ann: Good morning, Ben.\n"
    "[00:02.5 --> 00:04.0] Ben: It\ncosts 20",
}
WITHOUT_SPEAKERS = {
    "call.ctm": "".join(f"call A {n}.0 0.5 {word} 0.9\n" for n, word in enumerate(WORDS.split())),
    "call.tsv": "start\tend\ttext\n500\t2000\tGood morning, Ben.\n2500\t4000\tIt costs 20\n",
    "call.wav.json": json.dumps(
        {
            "systeminfo": "AVX = 1",
            "model": {"audio": {"ctx": 1500}, "text": {"ctx": 448}},
            "transcription": [
                {"offsets": {"from": s * 1000, "to": e * 1000}, "text": f" {t}"}
                for _, s, e, t in TURNS
            ],
        },
        indent="\t",
    ),
    "plain.txt": WORDS,
    "timit.txt": f"0 53863 {WORDS}\n",
}
EVERY_FORMAT = WITH_SPEAKERS | WITHOUT_SPEAKERS


def test_the_command_line_lists_every_format():
    assert {format_named(name) for name in FORMATS} == {"pairs", *READERS}


@pytest.mark.parametrize("name", WITH_SPEAKERS)
def test_turns_keep_their_speakers_and_times(tmp_path, name):
    [entry] = read_transcripts(make(tmp_path, WITH_SPEAKERS) / name).entries
    assert [(turn.speaker, turn.start, turn.end, turn.text) for turn in entry.turns] == TURNS


@pytest.mark.parametrize("reference", EVERY_FORMAT)
def test_every_format_scores_against_every_other(tmp_path, reference):
    make(tmp_path / "right", EVERY_FORMAT)
    make(tmp_path / "wrong", {n: text.replace("costs", "was") for n, text in EVERY_FORMAT.items()})
    for name in EVERY_FORMAT:
        paths = tmp_path / "right" / reference, tmp_path / "wrong" / name
        counts = asr.score(*paths, normalizer="none", whole_recordings=True).counts
        assert (counts.errors, counts.reference_words) == (1, 6), name


@pytest.mark.parametrize("name", ["call.stm", "call.ctm", "call.srt", "call.vtt", "call.TextGrid"])
def test_a_timed_format_is_recognized_under_another_ending(score, name):
    assert score({"saved.txt": EVERY_FORMAT[name], "h.txt": WORDS}).wer == 0


@pytest.mark.parametrize("name", ["a.srt", "a.vtt", "long.TextGrid", "short.TextGrid"])
def test_files_that_other_programs_write(tmp_path, name):
    cues = [(0.25, 1.5, 'She said "no"'), (3601.0, 3602.5, "R & D, 5 > 4"), (3603.0, 3604.0, "42")]
    if name.endswith("TextGrid"):
        written = textgrid.Textgrid()
        written.addTier(textgrid.IntervalTier("Ann", cues, 0, 4000))
        written.save(str(tmp_path / name), name.replace(".TextGrid", "_textgrid"), True)
    else:
        segments = [{"start": start, "end": end, "text": text} for start, end, text in cues]
        pysubs2.load_from_whisper(segments).save(str(tmp_path / name))
    [entry] = read_transcripts(tmp_path / name).entries
    assert [(turn.start, turn.end, turn.text) for turn in entry.turns] == cues


def test_rolling_captions_count_each_line_once(score):
    captions = (
        "WEBVTT\n\n00:00.000 --> 00:02.000\n \nno<00:00.500><c> way</c>\n\n"
        "00:02.000 --> 00:02.010\nno way\n \n\n"
        "00:02.010 --> 00:04.000\nno way\nno<00:02.500><c> way</c>\n"
    )
    assert score({"r.txt": "no way no way", "h.vtt": captions}).wer == 0


@pytest.mark.parametrize(
    ("text", "words", "speakers"),
    [
        ("D: Any pain?\n\nP: No.\nD; Good.", "Any pain? No. Good.", ["D", "P", "D"]),
        ("D: Any pain? P: No.", "Any pain? No.", ["D", "P"]),
        ("Speaker 1: Hello", "Hello", ["Speaker 1"]),
        ("[SPEAKER_00] Hi\n[SPEAKER_01]: Yes", "Hi Yes", ["SPEAKER_00", "SPEAKER_01"]),
        ("Dr. Lee (00:01): Hi\nAnn (00:03): Yes", "Hi Yes", ["Dr. Lee", "Ann"]),
        ("Ann Lee  0:01\nHi\n\nBen  0:03\nYes", "Hi Yes", ["Ann Lee", "Ben"]),
        ("Ann:\nHi\nthe rule: go\nBen:\nYes", "Hi the rule: go Yes", ["Ann", "Ben"]),
        ("医生：你好\n病人：您好", "你好您好", ["医生", "病人"]),
        ("[0:00:01] Hi\n\n[0:00:09] Yes", "Hi Yes", [None, None]),
        ("Warning: wet paint", "Warning: wet paint", []),
        ("He said: go.\nThen she said: no.", "He said: go. Then she said: no.", []),
        ("We met.\nNote: it rained.\nWe left.", "We met. Note: it rained. We left.", []),
        ("10:30 is too late", "10:30 is too late", []),
        ("1984 was a cold year", "1984 was a cold year", []),
        ("21st century blues", "21st century blues", []),
        ("1984 2000 and more", "1984 2000 and more", []),
    ],
)
def test_labels_are_speakers_and_words_are_words(tmp_path, text, words, speakers):
    [entry] = read_transcripts(make(tmp_path, {"a.txt": text}) / "a.txt").entries
    assert (entry.reference, [turn.speaker for turn in entry.turns]) == (words, speakers)


def test_labels_in_a_cell_and_on_request_as_words(score):
    table = 'id,text\na,"D: Any pain?\nP: No."\n'
    assert score({"r.csv": table, "h.txt": "a any pain no"}).wer == 0
    files = {"r.txt": "D: Any pain?\nP: No.", "h.txt": "any pain no"}
    assert score(files, format="plain").counts.deletions == 2


def test_a_first_word_with_digits_is_no_id(score):
    result = score({"r.txt": "1984 was a cold year", "h.txt": "1984 was a gold year"})
    assert result.wer == 1 / 5
    assert score({"r.txt": "B12 is low", "h.txt": "bee is low"}, normalizer="none").wer == 1 / 3
    for text in ("B12 is low", "1984 was cold\n1985 was warm"):
        with pytest.raises(UsageError, match="an id or a word"):
            score({"r.txt": text, "h.txt": text})


def test_gigaspeech_tags_are_no_words(score):
    files = {
        "r.txt": "u1 YES <COMMA> GO <PERIOD>\nu2 <SIL>\nu3 <OTHER>",
        "h.txt": "u1 yes go\nu2\nu3",
    }
    result = score(files)
    assert (result.wer, result.utterances[0].reference) == (0, "YES, GO.")


def test_sclites_notation_in_trn_and_ctm(score):
    trn = "i { want to / wanna } (th-) go (well) (u1)\n(so) yes (u2)\n"
    assert score({"r.trn": trn, "h.txt": "u1 i wanna go\nu2 yes"}).wer == 0
    ctm = "a 1 * * <ALT_BEGIN>\na 1 0 1 ok\na 1 * * <ALT>\na 1 0 1 fine\na 1 * * <ALT_END>\n"
    assert score({"r.ctm": ctm + "a 1 1 1 (so)\na 1 2 1 go", "h.txt": "fine go"}).wer == 0
    assert score({"r.txt": "he said (quietly) yes", "h.txt": "he said yes"}).wer == 1 / 4


def test_tiers_that_repeat_the_speech_are_not_speakers(tmp_path, run):
    words = [(0, 1, "good"), (1, 2, "<UNSURE>day</UNSURE> <UNIN/>")]
    make(tmp_path, {"a.TextGrid": grid({"words": words, "phones": [(0, 1, "G")]})})
    read = read_transcripts(tmp_path / "a.TextGrid")
    assert read.entries[0].reference == "good day" and "phones" in read.notes[0]
    files = {"a.TextGrid": grid({"ort": [(0, 2, "good day")], "tokens": words}), "h": "good day"}
    assert "Name each with --text-column" in run("score a.TextGrid h", files).stderr
    assert json.loads(run("score a.TextGrid h --text-column ort --json -").stdout)["wer"] == 0


def test_a_corrected_text_wins_over_its_segments(score):
    document = {"text": "good day", "segments": [{"start": 0, "end": 1, "text": "good way"}]}
    assert score({"r.json": json.dumps(document), "h.txt": "good day"}).wer == 0


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.stm", "a 1 ann 0 1 hi\na 1 ann\n", "a.stm:2: an STM line is"),
        ("a.stm", "a 1 ann 2 1 hi\n", "a.stm:1: it needs a start and then a later end"),
        ("a.stm", "a 1 0 1 hi there\n", "a.stm:1: 'hi' is not a time"),
        ("a.ctm", "a 1 0 1 two words\n", "a.ctm:1: a CTM line is"),
        ("a.srt", "1\n00:00:01,000 --> soon\nhi\n", "a.srt:2: a cue's times"),
        ("a.srt", "only words\n", "no cues"),
        ("a.TextGrid", "only words\n", "not a whole TextGrid"),
        ("a.json", '[{"session_id": "a", "words": null}]', "row 1: a segment needs"),
        ("a.json", '{"segments": [3]}', "segment 1: not a JSON object"),
        ("a.json", '{"id": 1, "text": ' + "1" * 5000 + "}", "a number is too long"),
        ("a.jsonl.gz", "not packed", "not a whole gzip file"),
        ("a.parquet", "text", "not a whole Parquet file"),
        ("a.json", '{"segments": [{"text": "a"}, {"text": "b", "start": 1}]}', "no start time"),
        ("a.rttm", "SPEAKER a 1 0 1", "no words"),
    ],
)
def test_bad_files_name_the_place_and_the_cause(tmp_path, name, text, message):
    with pytest.raises(AsrError, match=message):
        read_transcripts(make(tmp_path, {name: text}) / name)


def test_names_as_they_are_typed(score):
    files = {
        "r.stm": "caf\u00e9 1 ann 0 1 good\ncaf\u00e9 1 Ann 1 2 day",
        "h/cafe\u0301.txt": "good day",
    }
    result = score(files | {"h/other.txt": ""})
    assert result.wer == 0 and "'Ann' and 'ann'" in result.test_set["notes"][0]


def test_whispers_tsv_is_in_milliseconds(tmp_path):
    [entry] = read_transcripts(make(tmp_path, WITHOUT_SPEAKERS) / "call.tsv").entries
    assert [turn.span for turn in entry.turns] == [(0.5, 2), (2.5, 4)]


def test_languages(score):
    def scored(language):
        return score(
            {"r.csv": f"id,text,lang\nu1,I do not know,{language}", "h": "u1 I don't know"}
        )

    assert scored("N/A").utterances == scored("").utterances
    assert (scored("N/A").wer, list(scored("English").languages)) == (0, ["en"])
    assert "'Zzyzx' is not known" in scored("Zzyzx").test_set["notes"][0]
    with pytest.raises(UsageError, match="Zzyzx"):
        asr.score(["a"], ["a"], language="Zzyzx")


def test_real_references(corpus, tmp_path):
    folder = corpus / "formats/references"
    lines = (folder / "sample.stm").read_text().splitlines()
    make(tmp_path, {"h.txt": " ".join(line.split(maxsplit=5)[5] for line in lines)})
    assert asr.score(folder / "sample.stm", tmp_path / "h.txt").wer == 0
    assert read_transcripts(folder / "timit-sa1.txt").entries[0].reference.startswith("She had")
    [doctor] = read_transcripts(folder / "day1_consultation01_doctor.TextGrid").entries
    assert doctor.speaker == "Doctor" and "<" not in doctor.reference
    assert asr.score(corpus / "consultation-turns", corpus / "consultations").wer == 0
