from dataclasses import replace

import pytest
import soundfile
from click.testing import CliRunner

import asr
from asr.cli.main import cli
from asr.cli.model_flags import Decoding
from asr.diagnosis.results import Trial, Tuning
from tests.reports.results import RATE, diagnosis, evaluation, tone, transcript

expect = pytest.importorskip("playwright.sync_api").expect

CASES = [
    ("u10", "cat", "hat", "model"),
    ("u2", "dog", "fog", "search"),
    ("u3", "hen", "hen", None),
    ("u1", "owl", "old towel", "model"),
]
# Where the brightest pixel is, as shares of the width and of the height.
BRIGHTEST = """canvas => {
  const { data, width, height } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  let best = 0;
  for (let n = 0; n < width * height; n++) if (data[4 * n + 1] > data[4 * best + 1]) best = n;
  return [(best % width) / width, 1 - Math.floor(best / width) / height];
}"""  # noqa: E501
# Keeps the offset and the duration of whatever is played.
LISTEN = """() => {
  const start = AudioBufferSourceNode.prototype.start;
  window.played = [];
  AudioBufferSourceNode.prototype.start = function (when, ...span) {
    played.push(span);
    start.call(this, when, ...span);
  };
}"""


@pytest.fixture
def show(visit, tmp_path):
    def write_and_open(result, **options):
        asr.write_html(result, tmp_path / "page.html", **options)
        return visit(tmp_path / "page.html")

    return write_and_open


def ids(page):
    return page.locator(".row .id").all_inner_texts()


def test_the_table_filters_and_sorts(show):
    page = show(diagnosis(CASES))
    expect(page.locator("#verdict")).to_contain_text("search faults 1 (33%)")
    assert ids(page) == ["u2", "u10", "u1"]  # the wrong ones, by margin
    page.click("#headings :text('Word errors')")
    assert ids(page)[0] == "u1"
    page.click("#filters [value=all]")
    page.click("#headings :text('Utterance')")
    assert ids(page) == ["u1", "u2", "u3", "u10"]
    page.click("#headings :text('Utterance')")
    page.click("#filters [value=model]")
    assert ids(page) == ["u10", "u1"]
    page.fill("#search", "TOWEL")
    assert ids(page) == ["u1"]


def test_an_error_has_its_sound_spectrogram_tokens_and_beam(show):
    page = show(diagnosis(CASES))
    page.click(".row:has-text('u2')")
    expect(page.locator(".error")).to_contain_text("Width 5 fixes it.")
    expect(page.locator(".mended .differs")).to_have_text("␣dog−1.00")
    expect(page.locator(".rival .differs")).to_have_text("␣fog−3.00")
    expect(page.locator(".beam .reference.dropped")).to_contain_text("␣dogrank 40")
    expect(page.locator(".beam path")).to_have_count(2)
    expect(page.locator(".word.wrong")).to_have_text("fog")
    across, up = page.locator("canvas").evaluate(BRIGHTEST)
    assert 0.25 <= across <= 0.5 and up == pytest.approx(0.535, abs=0.02)  # 2 kHz in mels
    page.evaluate(LISTEN)
    for control in (".word.wrong", ".error .play", ":text('Play all')"):
        page.click(control)
    assert page.evaluate("played") == [[0.5, 0.5], [0, 1.5], [0, 2]]
    page.click(".row:has-text('u2')")
    expect(page.locator(".opened")).to_have_count(0)


def test_a_long_recording_has_only_its_wrong_windows(show, tmp_path):
    soundfile.write(tmp_path / "long.flac", tone(200, 150.5, 151), RATE)
    heard = transcript({30: "a hat sat", 80: "all is well", 150: "the fog ran"}, 180)
    source = asr.Source(tmp_path / "long.flac", start=20)
    page = show(evaluation(("talk", "a cat sat all is well the dog ran", source, heard)))
    expect(page.locator(".passage")).to_have_count(2)
    page.click(".passage summary:has-text('2:29.4 to 2:32.1')")
    second = page.locator(".passage").last
    expect(second.locator(".word")).to_have_text(["the", "fog", "ran"])
    across, _ = second.locator("canvas").evaluate(BRIGHTEST)
    assert 150.5 <= 149.4 + 2.7 * across <= 151
    expect(page.locator(".badge, .beam")).to_have_count(0)


def test_users_text_stays_text(show):
    said, written = "</script><script>console.log(1)</script>", "<!--<script><img/src=x>-->"
    name = '"><img src=x>{{7*7}}'
    page = show(diagnosis([(name, said, written, "model")]))
    expect(page.locator(".mended .differs")).to_contain_text(said)
    expect(page.locator(".word.wrong")).to_have_text(written)
    expect(page.locator("h1")).to_contain_text(name)
    assert ids(page) == [name] and page.locator("img").count() == 0


def test_a_recording_that_is_lost_costs_only_its_sound(show, tmp_path):
    gone = asr.Source(tmp_path / "gone.wav")
    moved = "moved", "the cat sat", gone, transcript({0: "the hat sat"}, 2)
    page = show(evaluation(moved, ("bad", "a dog", gone, asr.Failure("bad", "not audio"))))
    expect(page.locator(".problems")).to_contain_text("bad: not audio")
    page.click(".row:has-text('moved')")
    expect(page.locator(".silence")).to_contain_text("couldn't be read again")
    expect(page.locator(".error")).to_contain_text("hat cat")


def test_three_thousand_utterances_and_the_limit_on_audio(show):
    cases = [(f"u{n}", "cat", "hat", "model" if n < 2990 else "search") for n in range(3000)]
    page = show(diagnosis(cases), audio_hours=0.01)  # 18 clips
    expect(page.locator("#limit")).to_contain_text("2,982 of 3,000 passages")
    expect(page.locator(".row")).to_have_count(100)
    page.click("#more")
    expect(page.locator(".row")).to_have_count(200)
    page.fill("#search", "u2999")
    page.click(".row")
    expect(page.locator("canvas")).to_have_count(1)  # search faults get their audio first
    page.fill("#search", "u2989")
    page.click(".row")
    expect(page.locator(".silence")).to_contain_text("limit")
    expect(page.locator(".beam")).to_have_count(1)


def test_a_comparison_shows_both_systems(show):
    references = {"a": "one cat", "b": "a dog", "c": "the hen"}
    first = asr.score(references, references | {"a": "one hat"})
    page = show(asr.compare(first, asr.score(references, references | {"b": "a fog"})))
    expect(page.locator("#verdict")).to_contain_text("not significant")
    assert ids(page) == ["b", "a"]
    page.click("#filters [value=better]")
    expect(page.locator(".row .text div")).to_have_text(["Aone hat cat", "Bone cat"])


@pytest.mark.parametrize("wer", [0.125, None])
def test_a_sweep_has_its_plots_and_its_recommendation(show, wer):
    base = Trial(1, 0.7, wer, wer, 9, 3, 6, wer and 1.0, 2.0, "similar")
    trials = [replace(base, beam_size=width, alpha=a) for width in (1, 5) for a in (0.0, 0.7)]
    page = show(Tuning(tuple(trials), trials[3], trials[1], asr.score(["a cat"], ["a hat"])))
    expect(page.locator("#verdict")).to_contain_text("Use --beam-size 1 --alpha 0.7")
    cells = ["1", "0.7", "12.50%" if wer else "n/a", "3", "6"]
    assert page.locator(".chosen td").all_inner_texts()[:5] == cells
    drawn = page.locator("img").evaluate_all("all => all.map(each => each.naturalWidth > 0)")
    assert drawn == [True] * 4


def test_diagnose_records_the_beam_for_its_page(visit, tiny, samples, tmp_path, monkeypatch):
    monkeypatch.setattr(Decoding, "load", lambda self: tiny)
    command = [
        "diagnose",
        str(samples / "hello.flac"),
        "--reference",
        "Giraffe.",
        "--language",
        "en",
    ]
    result = CliRunner().invoke(cli, [*command, "--html", str(tmp_path / "page.html")])
    assert result.exit_code == 0, result.output
    page = visit(tmp_path / "page.html")
    expect(page.locator(".beam .reference.dropped")).to_have_count(1)
    expect(page.locator("canvas")).to_have_count(1)
