"""Timed references against whole recordings: channels, ignored stretches and overlaps."""

import json
import random
import re
import shutil
import subprocess

import pytest

import asr
from asr.errors import AsrError
from tests.datasets.files import make

STM = (
    "call A ann 0 4 shall we meet on friday\ncall B ben 1 2 right okay\ncall B ben 5 6 yes please\n"
)


def ctm(channel, text, start=0.0, step=0.5):
    words = enumerate(text.split())
    return "".join(f"call {channel} {start + n * step} {step} {word}\n" for n, word in words)


def errors(result):
    return {each.id: each.counts.errors for each in result.utterances}


def test_channels_are_scored_apart_where_the_hypothesis_has_them(score):
    words = ctm(1, "shall we meet on friday right") + ctm(2, "okay yes please", 1, 2)
    result = score({"r.stm": STM, "h.ctm": words}, whole_recordings=True)
    assert (errors(result), list(result.speakers)) == ({"call/A": 1, "call/B": 1}, ["ben", "ann"])
    files = {"h/call-A.txt": "shall we meet on friday", "h/call-B.txt": "right yes please"}
    assert errors(score({"r.stm": STM} | files)) == {"call/A": 0, "call/B": 1}
    result = score({"r.stm": STM, "h.ctm": ctm("A", "shall we")}, whole_recordings=True)
    assert [each.id for each in result.failures] == ["call/B"]


@pytest.mark.parametrize(
    ("hypothesis", "count"),
    [
        ("Shall we meet on Friday? Right, okay. Yes, please.", 0),
        ("Right, okay. Shall we meet on Friday? Yes, please.", 0),
        ("Shall we, right, meet, okay, on Friday? Yes, please.", 0),
        ("Shall we meet on Friday? Yes, please.", 2),
        ("Shall we meet on Friday? Okay, right. Yes, please.", 2),  # one speaker's own order
        ("Right, okay. Yes, please. Shall we meet on Friday?", 4),  # these didn't overlap
    ],
)
def test_only_overlapping_speech_may_change_places(score, hypothesis, count):
    assert errors(score({"r.stm": STM, "h.txt": hypothesis})) == {"call": count}


def test_order_is_chosen_on_normalized_words_and_alternatives(score):
    stm = "a 1 ann 0 4 I do not have { many / twenty five } (th-) [noise] cats\n"
    stm += "a 1 ben 1 2 really (so) true\n"
    assert score({"r.stm": stm, "h.txt": "I don't really have 25 true cats"}).wer == 0
    assert score({"r.stm": "a 1 x 0 4 今天很冷\na 1 y 1 2 对啊", "h.txt": "今天对啊很冷"}).cer == 0


def test_a_hypothesis_may_overlap_too(score):
    segments = [("x", 0, 9, "how are you today"), ("y", 4, 5, "fine")]
    rows = [
        {"session_id": "a", "speaker": name, "start_time": start, "end_time": end, "words": text}
        for name, start, end, text in segments
    ]
    assert (
        score({"r.txt": "A: how are you\nB: fine\nA: today", "h.json": json.dumps(rows)}).wer == 0
    )


def test_two_systems_compare_whatever_order_and_form_they_have(run):
    files = {"r.stm": STM, "a.txt": "right okay shall we meet on friday yes please"}
    files["b.ctm"] = ctm(1, "shall we meet on monday right okay yes please")
    files["b.txt"] = "shall we meet on monday right okay yes please"
    result = json.loads(run("score r.stm a.txt b.txt --json -", files).stdout)
    assert (result["wer"], result["comparison"]["difference"]) == (0, 1 / 9)
    files["r.stm"] = STM.replace(" B ", " A ")
    result = json.loads(run("score r.stm a.txt b.ctm --json -", files).stdout)
    assert result["comparison"]["difference"] == 1 / 9


IGNORING = (
    "call 1 a 0 1 good day\ncall 1 x 1 3 IGNORE_TIME_SEGMENT_IN_SCORING\ncall 1 a 3 4 see you"
)
HEARD = "good day buy our soap now see them"
TIMED = [{"word": f" {w}", "start": n / 2, "end": n / 2 + 0.5} for n, w in enumerate(HEARD.split())]


@pytest.mark.parametrize(
    "files",
    [
        {"h.ctm": ctm(1, HEARD)},
        {"h.txt": HEARD},
        {"h.srt": f"1\n00:00:00,000 --> 00:00:04,000\n{HEARD}"},
        {
            "h.json": json.dumps(
                {"segments": [{"start": 0, "end": 4, "text": HEARD, "words": TIMED}]}
            )
        },
        {"h.csv": "id,hypothesis\ncall@0,good day\ncall@3,see them"},
    ],
)
@pytest.mark.parametrize("whole", [False, True])
def test_ignored_stretches(score, files, whole):
    counts = score({"r.stm": IGNORING} | files, whole_recordings=whole).counts
    assert (counts.substitutions, counts.errors, counts.reference_words) == (1, 1, 4)


def test_a_timed_word_beside_an_ignored_stretch_still_counts(score):
    words = ctm(1, "good day now", step=0.3) + ctm(1, "soap see you", 2.5)
    assert score({"r.stm": IGNORING, "h.ctm": words}, whole_recordings=True).counts.insertions == 1


def test_segments_are_joined_for_a_system_that_has_whole_recordings(score):
    kaldi = {"r/text": "u2 see you\nu1 good day", "r/segments": "u1 call 0 1\nu2 call 3 4"}
    assert errors(score(kaldi | {"h.txt": "good day see them"})) == {"call": 1}
    assert errors(score(kaldi | {"h.txt": "u1 good day\nu2 see them"})) == {"u1": 0, "u2": 1}
    table = "path,start,end,text\ncall.wav,3,4,see you\ncall.wav,0,1,good day\nb.wav,0,1,hi"
    result = score({"r.csv": table, "h/call.txt": "good day see them", "h/c.txt": "x"})
    assert (errors(result), result.unmatched) == ({"call": 1, "b": 1}, ("c",))


def test_too_many_turns_at_once_are_refused(score):
    stm = "".join(f"a 1 s{n} 0 9 hello\n" for n in range(21))
    with pytest.raises(AsrError, match="more than 20 turns overlap"):
        score({"r.stm": stm, "h.txt": "hello"})


VOCABULARY = [f"w{a}{b}" for a in "abcdefghijklmnopqrst" for b in "abcdefghij"]


def misheard(rng, words, rate=0.07):
    heard = []
    for word in words:
        chance = rng.random() / rate
        heard += [] if chance < 1 else ["wrong"] if chance < 2 else [word]
        heard += ["extra"] * (rng.random() < rate)
    return heard


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs sclite, from Debian's sctk")
@pytest.mark.parametrize("seed", range(5))
def test_counts_equal_sclites(tmp_path, seed):
    rng = random.Random(seed)
    stm, words = [], []
    for channel in ("one A", "one B", "two A"):
        for start in range(0, 200, 10):
            written, said = [], []
            for word, other in zip(*[iter(rng.sample(VOCABULARY, 14))] * 2, strict=True):
                form, heard = rng.choice(
                    [(word, [word])] * 6
                    + [(f"({word})", [word]), (f"({word})", []), (f"{{ {word} / @ }}", [])]
                    + [(f"{{ {word} / {other} }}", [other]), (f"({word[:2]}-)", [])]
                )
                written.append(form)
                said += heard
            text = "IGNORE_TIME_SEGMENT_IN_SCORING" if rng.random() < 0.1 else " ".join(written)
            stm.append(f"{channel} s{channel[-1]} {start} {start + 7} <o> {text}\n")
            heard = enumerate(misheard(rng, said))
            words += [
                f"{channel} {start + n * 0.9:.2f} 0.5 {word}\n" for n, word in heard if n < 11
            ]
    make(tmp_path, {"r.stm": "".join(stm), "h.ctm": "".join(words)})
    files = ["-r", "r.stm", "stm", "-h", "h.ctm", "ctm"]
    command = ["sctk", "sclite", *files, "-D", "-F", "-o", "rsum", "stdout"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    [line] = [line for line in report.splitlines() if "| Sum" in line]
    segments, total, _, *edits = map(int, re.findall(r"\d+", line)[:6])
    result = asr.score(tmp_path / "r.stm", tmp_path / "h.ctm", normalizer="none")
    counts = result.counts
    assert (len(result.utterances), counts.reference_words) == (segments, total)
    assert [counts.substitutions, counts.deletions, counts.insertions] == edits


def test_sclites_weights_and_its_rule_for_a_word_on_a_boundary(score):
    files = {"r.stm": "call A s 0 2 well yes\ncall A s 2 4 go", "h.ctm": ctm("A", "yes is")}
    files["h.ctm"] += ctm("A", "go", 1.5, 1)
    counts = score(files, normalizer="none").counts
    assert (counts.substitutions, counts.deletions, counts.insertions) == (0, 1, 1)


@pytest.mark.parametrize("seed", range(20))
def test_overlapping_speech_has_meetevals_count(score, seed):
    """Its MIMO WER tries every order that keeps each speaker's own, here with a segment a word."""
    meeteval = pytest.importorskip("meeteval")
    rng = random.Random(seed)
    turns = [rng.choices(VOCABULARY[:12], k=rng.randint(1, 7)) for _ in range(2 + seed % 2)]
    order = [speaker for speaker, words in enumerate(turns) for _ in words]
    rng.shuffle(order)
    streams = [iter(words) for words in turns]
    heard = " ".join(misheard(rng, [next(streams[speaker]) for speaker in order], 0.12))
    stm = "".join(f"a 1 s{n} {n} 9 {' '.join(words)}\n" for n, words in enumerate(turns))
    counts = score({"r.stm": stm, "h.txt": heard}, normalizer="none").counts
    expected = meeteval.wer.mimo_word_error_rate(turns, [heard])
    assert (counts.errors, counts.reference_words) == (expected.errors, expected.length)


@pytest.mark.parametrize("seed", range(2))
def test_a_long_meeting_heard_in_any_order_has_no_more_than_its_errors(score, seed):
    rng = random.Random(seed)
    stm, timed, free, clock = [], [], [0.0] * 4, 0.0
    for _ in range(80):
        speaker = rng.randrange(4)
        start = clock = max(clock + rng.uniform(0.5, 5), free[speaker])
        words = rng.choices(VOCABULARY, k=rng.choice([1, 2, 8, 30]))
        free[speaker] = start + len(words) / 3
        stm.append(f"a 1 s{speaker} {start} {free[speaker]} {' '.join(words)}\n")
        timed += [(start + n / 3, word) for n, word in enumerate(words)]
    said = [word for _, word in sorted(timed)]
    files = {"r.stm": "".join(stm), "h.txt": " ".join(said)}
    assert score(files, normalizer="none").wer == 0
    files["h.txt"] = " ".join(misheard(rng, said))
    true = asr.score([" ".join(said)], [files["h.txt"]], normalizer="none").counts.errors
    assert 0.8 * true < score(files, normalizer="none").counts.errors <= true


def test_diagnose_reads_a_reference_file(run, tiny, samples, monkeypatch):
    monkeypatch.setattr("asr.cli.model_flags.Decoding.load", lambda self: tiny)
    audio = samples / "silicon-valley.flac"
    *first, last = tiny.transcribe(audio).text.split()
    cues = f"1\n00:00:00,000 --> 00:00:02,000\n{last}\n\n2\n00:00:00,500 --> 00:00:03,000\n"
    files = {"a.flac": audio.read_bytes(), "a.srt": cues + " ".join(first)}
    for command in ("diagnose a.flac --reference a.srt", "diagnose a.srt", "evaluate ."):
        result = json.loads(run(f"{command} --json -", files).stdout)
        assert result["wer"] == 0 and not result["utterances"][0].get("errors")
    assert "no such file" in run("diagnose a.flac --reference b.srt").stderr
