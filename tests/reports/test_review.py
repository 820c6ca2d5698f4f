import json
import random
from dataclasses import replace

import pytest
import soundfile
from click.testing import CliRunner

import asr
from asr.cli.main import cli
from asr.cli.model_flags import Decoding
from asr.transcripts.transcript import Segment, Transcript, Word
from tests.reports.browsers import eventually
from tests.reports.results import RATE, tone

Keys = pytest.importorskip("selenium.webdriver").Keys

# The seconds at which the page's audio is loud, first and last, and its length.
LOUD = """async () => {
  const file = window.files.find((each) => each.type === "audio/ogg");
  const sound = await new OfflineAudioContext(1, 1, 16000).decodeAudioData(await file.arrayBuffer());
  const loud = (sample) => Math.abs(sample) > 0.2, samples = sound.getChannelData(0);
  return [samples.findIndex(loud) / 16000, samples.findLastIndex(loud) / 16000, sound.duration];
}"""  # noqa: E501
KEEP_FILES = """<script>
  const files = (window.files = []), make = URL.createObjectURL;
  URL.createObjectURL = (file) => (files.push(file), make(file));
</script>"""
# Keeps the time from which the audio was last asked to play. Unless it is muted, Firefox may fail
# for lack of a sound card.
LISTEN = """() => {
  const sound = document.querySelector("audio"), play = sound.play;
  sound.muted = true;
  sound.play = () => ((window.from = sound.currentTime), play.call(sound));
}"""


def conversation(*sentences, start=0.0):
    """Each is (start, speaker, text). A word takes half a second; `hat|cat` is a doubtful "hat"."""
    segments = []
    for time, speaker, text in sentences:
        words = []
        for n, (word, *others) in enumerate(each.split("|") for each in text.split()):
            times = time + n / 2, time + (n + 1) / 2
            others = tuple(f" {each.replace('_', ' ')}" for each in others)
            words.append(Word(f" {word}", *times, 0.1 if others else 1, speaker, others))
        text = "".join(word.word for word in words).strip()
        segment = Segment(len(segments), time, words[-1].end, text, -0.1, tuple(words))
        segments.append(replace(segment, speaker=speaker))
    text, duration = " ".join(each.text for each in segments), segments[-1].end + 1 - start
    return Transcript(text, "en", None, duration, tuple(segments), (), (), {}, start=start)


TALK = conversation(
    (1, "Ann", "Is the hat|cat|bat_man here?"),
    (3, "Ann", "No. It left."),
    (5, "Ben", "Then feed the fog|dog now."),
)


@pytest.fixture
def review(visit, tmp_path):
    def write_and_open(transcript=TALK, audio=..., **options):
        audio = tone(9, 2, 2.5) if audio is ... else audio
        text = asr.render_review(transcript, audio, "talk.wav", **options)
        text = text.replace("<body>", f"<body>{KEEP_FILES}", 1)
        (tmp_path / "talk.html").write_text(text, encoding="utf-8")
        page = visit(tmp_path / "talk.html")
        page.find("#text p")
        return page

    return write_and_open


def saved(page, output_format):
    path = page.download(f"#save [value={output_format}]", f"talk.reviewed.{output_format}")
    return path.read_text(encoding="utf-8")


def played_from(page):
    return page.run("() => window.from")


def test_it_plays_from_a_word_and_follows_the_audio(review):
    page = review()
    page.run(LISTEN)
    page.click("#text span", "left")
    assert played_from(page) == pytest.approx(3.9, abs=0.01)
    page.find(".playing", "feed")
    page.press(" ")
    page.expect("#play", ["▶ Play"])
    assert page.texts("#text .chosen")[0] in ("feed", "the", "fog", "now.")


def test_it_plays_again_after_the_sound_output_failed(review):
    page = review()
    page.run(LISTEN)
    page.run("""() => {
      const sound = document.querySelector("audio");
      Object.defineProperty(sound, "error", { value: { code: 3 }, configurable: true });
      sound.addEventListener("emptied", () => delete sound.error);
      sound.dispatchEvent(new Event("error"));
    }""")
    assert page.find("#no-audio").is_displayed()
    page.click("#text span", "left")
    page.find(".playing", "feed")
    assert played_from(page) == pytest.approx(3.9, abs=0.01)
    assert page.run("() => document.querySelector('audio').error") is None
    assert not page.find("#no-audio").is_displayed()


def test_the_page_holds_only_the_range_that_was_transcribed(review, tmp_path):
    soundfile.write(tmp_path / "long.flac", tone(60, 42, 42.5), RATE)
    page = review(conversation((41, None, "one two three four"), start=40), tmp_path / "long.flac")
    assert page.run(LOUD) == pytest.approx([2, 2.5, 4], abs=0.03)
    page.run(LISTEN)
    page.click("#text span", "three")
    assert played_from(page) == pytest.approx(1.9, abs=0.01)


def test_keys_step_through_the_doubtful_words_and_take_candidates(review):
    page = review()
    assert page.texts("#text .doubtful") == ["hat", "fog"]
    page.run(LISTEN)
    for key, word in (("n", "hat"), ("n", "fog"), ("n", "hat"), ("p", "fog"), ("p", "hat")):
        page.press(key)
        assert page.texts("#text .chosen") == [word]
    assert played_from(page) == pytest.approx(0.5, abs=0.01)
    page.expect("#play", ["▶ Play"])  # it stops soon after the word
    assert page.run("() => document.querySelector('audio').currentTime") < 8
    assert page.texts("#candidates button") == ["1 cat", "2 bat man"]
    page.press("2ny")
    assert page.texts("#text .doubtful") == [] and page.texts("#text .edited") == ["bat man"]
    words = json.loads(saved(page, "json"))["segments"][0]["words"]
    assert [(w["word"], w["start"], w["end"]) for w in words[2:4]] == [
        (" bat", 2, 2.25),
        (" man", 2.25, 2.5),
    ]


def test_edits_survive_a_reload_and_open_in_convert(review):
    page = review()
    page.press("n", Keys.ENTER)
    page.press("big cat", Keys.ENTER)
    page.press(Keys.RIGHT, Keys.RIGHT, Keys.ENTER)
    page.press("mistake", Keys.ESCAPE)
    page.press("s")
    page.press(Keys.DOWN)  # from here on in this turn
    page.click("#give button", "Ben")
    page.click("#text span", "now")
    page.click("#delete")
    page.fill("#speakers input", "Dr. Ann" + Keys.ENTER)
    expected = "Dr. Ann: Is the big cat here?\n\nBen: No. It left. Then feed the fog\n"
    assert saved(page, "txt") == expected
    page.driver.refresh()
    page.expect(".who b", ["Dr. Ann", "Ben"])
    stored = page.download("#save [value=json]", "talk.reviewed.json")
    for output_format in ("txt", "srt", "vtt"):
        result = CliRunner().invoke(cli, ["convert", str(stored), "--output-format", output_format])
        assert (result.exit_code, result.stdout) == (0, saved(page, output_format))
    transcript = asr.read_transcript(stored)
    written = asr.render(transcript, "json", "talk.wav")
    assert json.loads(stored.read_text(encoding="utf-8")) == json.loads(written)
    assert asr.render(transcript, "txt") == expected
    assert transcript.text == "Is the big cat here? No. It left. Then feed the fog"


def test_a_turn_can_be_cut_inside_a_sentence_and_that_can_be_undone(review):
    page = review(conversation((0, None, "Any pain no good")))
    for _ in range(2):
        page.click("#add-speaker")
    page.click("#text span", "no")
    page.click("#scope [value=word]")
    page.click("#give button", "Speaker 2")
    segments = json.loads(saved(page, "json"))["segments"]
    assert [(s["id"], s["speaker"], s["text"], s["start"], s["end"]) for s in segments] == [
        (0, "Speaker 1", "Any pain", 0, 1),
        (1, "Speaker 2", "no", 1, 1.5),
        (2, "Speaker 1", "good", 1.5, 2),
    ]
    assert all(word["speaker"] == each["speaker"] for each in segments for word in each["words"])
    page.press(Keys.CONTROL + "z")
    assert page.texts("#text p") == ["Any pain no good"]
    page.click("#redo")
    assert page.texts("#text p") == ["Any pain", "no", "good"]


def test_edits_that_the_browser_refuses_to_store_are_not_called_safe(review):
    page = review()
    page.run("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    page.press(Keys.DELETE)
    page.find("#status.warning", "save them before you leave")
    assert saved(page, "txt").startswith("Ann: the hat")


def test_another_transcript_at_the_same_path_gets_none_of_the_edits(review):
    review().press(Keys.DELETE)
    assert review().texts(".deleted") == ["Is"]
    assert review(conversation((0, None, "Something else"))).texts(".deleted") == []


def random_transcript(seed):
    chance, segments, time = random.Random(seed), [], 0.0
    texts = [" a", " the", " patient,", " Dr.", " hospital", " <i>", " &", " -->", " 😀", " über"]
    texts += ["天气", "很好。", " antidisestablishmentarianism" + "x" * 20, " well;", " so?"]
    for number in range(120):
        words = []
        for _ in range(chance.randint(1, 22)):
            start = round(time + chance.choice([0, 0, 0, 0, 0.04, 0.3] * 4 + [1.2, 2.5]), 3)
            time = round(start + chance.uniform(0.05, 0.6), 3)
            [text] = chance.choices(texts, [9] * 5 + [1] * 10)
            words.append(Word(text, start, time, 0.9))
        text = "".join(word.word for word in words).strip()
        speaker = chance.choice(["Ann"] * 8 + ["<b>", "A speaker with a very long name indeed"])
        segment = Segment(number, words[0].start, time, text, -0.1, tuple(words))
        segments.append(segment.with_speaker(speaker))
    return Transcript("text", "en", None, time + 0.2, tuple(segments), (), (), {})


@pytest.mark.parametrize("layout", [{}, {"timestamps": True, "line_width": 25, "max_lines": 3}])
def test_the_page_saves_what_the_library_writes(review, layout):
    transcript = random_transcript(len(layout))
    page = review(transcript, None, **layout)
    for output_format in ("txt", "srt", "vtt"):
        assert saved(page, output_format) == asr.render(transcript, output_format, **layout)
    assert json.loads(saved(page, "json")) == json.loads(asr.render(transcript, "json", "talk.wav"))


def test_users_text_stays_text_in_a_review(review):
    word, name = "</script><img/src=x>", '"><img src=x>{{7*7}}'
    transcript = replace(conversation((0, name, f"{word}|<img>")), warnings=("<img src=x>",))
    page = review(transcript)
    assert page.texts("#text .doubtful, .who b, #candidates bdi") == [name, word, "<img>"]
    page.fill("#word", "<img src=y>")
    page.driver.refresh()
    page.expect("#text .edited", ["<img src=y>"])
    assert page.texts("img") == []


def test_a_page_without_audio_takes_the_recording(review, tmp_path):
    soundfile.write(tmp_path / "talk.wav", tone(9, 2, 2.5), RATE)
    page = review(audio=None)
    page.find("#no-audio:not([hidden]) input").send_keys(str(tmp_path / "talk.wav"))
    page.click("#text span", "left")
    page.find(".playing", "feed")


def test_a_page_without_speech_says_so(review):
    assert review(replace(TALK, text="", segments=())).texts("#text") == ["No speech was found."]


def test_an_edit_to_two_hours_of_text_rebuilds_one_paragraph(review):
    text = "so " * 8 + "hat|cat here."
    sentences = [(5 * n, "AB"[n // 3 % 2], text) for n in range(1440)]
    page = review(conversation(*sentences), None)
    page.run("() => document.querySelectorAll('#text section').forEach((e) => (e.id = 'old'))")
    page.press("p1")
    assert page.texts("#text section:not(#old) time") == ["1:59:45"]
    in_sight = "(e) => e.contains(document.elementFromPoint(...(({ x, y }) => [x + 4, y + 8])(e.getBoundingClientRect())))"  # noqa: E501
    eventually(lambda: page.run(in_sight, page.find("#text .chosen", "cat")))


def test_a_review_fits_a_phone(review):
    page = review()
    page.resize(390, 800)
    page.press("n")
    page.click("#keys summary")
    assert page.width() <= 390


def test_transcribe_and_convert_write_the_page(visit, tiny, samples, tmp_path, monkeypatch):
    monkeypatch.setattr(Decoding, "load", lambda self: tiny)
    audio, formats = str(samples / "hello.flac"), ["--output-format", "html"]
    command = ["transcribe", audio, "--output-dir", str(tmp_path), *formats]
    assert CliRunner().invoke(cli, [*command, "--output-format", "json"]).exit_code == 0
    command = ["convert", str(tmp_path / "hello.json"), *formats]
    written = (tmp_path / "hello.html").read_text(encoding="utf-8")
    assert CliRunner().invoke(cli, command).stdout == written
    page = visit(tmp_path / "hello.html")
    page.expect("#text p", [asr.read_transcript(tmp_path / "hello.json").text])
    eventually(lambda: page.run("() => document.querySelector('audio').duration > 0.5"))
