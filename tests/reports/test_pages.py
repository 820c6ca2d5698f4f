from dataclasses import replace

import pytest
import soundfile
from click.testing import CliRunner

import asr
from asr.cli.main import cli
from asr.cli.model_flags import Decoding
from asr.diagnosis.results import Cure, Error, UnknownWord
from asr.diagnosis.trials import Trial, Tuning
from tests.reports.browsers import eventually
from tests.reports.results import (
    RATE,
    diagnosis,
    evaluation,
    long_pair,
    one_recording,
    tone,
    transcript,
)

Keys = pytest.importorskip("selenium.webdriver").Keys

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
# Keeps the offset and the duration of whatever is played, which then lasts until it is stopped.
LISTEN = """() => {
  window.played = [];
  window.stopped = 0;
  AudioBufferSourceNode.prototype.stop = () => window.stopped++;
  AudioBufferSourceNode.prototype.start = function (when, ...span) {
    played.push(span);
  };
}"""


@pytest.fixture
def show(visit, tmp_path):
    def write_and_open(result, **options):
        asr.write_html(result, tmp_path / "page.html", **options)
        return visit(tmp_path / "page.html")

    return write_and_open


def ids(page):
    return page.texts(".row .id")


def test_the_table_filters_and_sorts(show):
    page = show(diagnosis(CASES))
    page.find("#verdict", "search faults 1 (33%)")
    assert ids(page) == ["u2", "u10", "u1"]  # the wrong ones, by margin
    page.click("#headings button", "Word errors")
    assert ids(page)[0] == "u1"
    page.click("#filters [value=all]")
    page.click("#headings button", "Utterance")
    assert ids(page) == ["u1", "u2", "u3", "u10"]
    page.click("#headings button", "Utterance")
    page.click("#filters [value=model]")
    assert ids(page) == ["u10", "u1"]
    page.fill("#search", "TOWEL")
    page.expect(".row .id", ["u1"])


def test_an_error_has_its_sound_spectrogram_tokens_and_beam(show):
    page = show(diagnosis(CASES))
    page.click(".row .id", "u2")
    page.find(".error", "Width 5 fixes it.")
    page.expect(".mended .differs", ["␣dog−1.00"])
    page.expect(".rival .differs", ["␣fog−3.00"])
    page.find(".beam .reference.dropped", "␣dogrank 40")
    assert len(page.texts(".beam path")) == 2
    page.expect(".word.wrong", ["fog"])
    across, up = page.run(BRIGHTEST, page.find("canvas"))
    assert 0.25 <= across <= 0.5 and up == pytest.approx(0.535, abs=0.02)  # 2 kHz in mels
    page.run(LISTEN)
    for control in (".word.wrong", ".error .play", ".note .play"):
        page.click(control)
    assert page.run("() => played") == [[0.5, 0.5], [0, 1.5], [0, 2]]
    page.click(".row .id", "u2")
    assert page.texts(".opened") == [] and page.run("() => stopped") == 3


def test_the_filter_finds_the_errors_on_a_word(show):
    pairs = {
        "hyphen": ("his battle-axe and a hat", "his bottle axe and a cat"),
        "space": ("the battle axe fell", "the cattle acts fell"),
        "lost": ("he saw a man", "he saw man"),
        "added": ("fish and chips", "a fish and chips"),
        "number": ("twenty men", "many men"),
        "chinese": ("今天天气很好", "今天天汽很好"),
    }
    page = show(asr.score(*({key: pair[n] for key, pair in pairs.items()} for n in (0, 1))))
    for query, expected in {
        "a": ["a", "a"],
        "battleaxe": ["bottle axe battle-axe", "cattle acts battle axe"],
        "20": ["many twenty"],
        "气": ["汽 气"],
    }.items():
        page.fill("#search", query)
        page.find("#count", f"Errors on “{query}”")
        assert sorted(page.texts(".row .found")) == expected and len(ids(page)) == len(expected)
    page.fill("#search", "chips")
    page.find("#count", "No error here is on “chips”")
    assert ids(page) == ["added"]
    page.click("summary", "confusions")
    page.click("#confusions a", "hat")
    page.expect(".row .found", ["cat hat"])


def test_a_filter_goes_to_the_errors_of_a_long_recording(show, tmp_path):
    soundfile.write(tmp_path / "long.flac", tone(200, 150.5, 151), RATE)
    heard = transcript({30: "a hat sat", 80: "all is well", 150: "the fog ran"}, 180)
    source = asr.Source(tmp_path / "long.flac", start=20)
    page = show(evaluation(("talk", "a cat sat all is well the dog ran", source, heard)))
    page.expect(".passage summary b", ["0:29.4 to 0:32.1", "2:29.4 to 2:32.1"])
    page.find(".word", "hat")
    page.run(LISTEN)
    page.click(".passage .play")
    page.click(".passage summary")  # folding it stops the sound
    eventually(lambda: page.run("() => stopped"), 1)
    page.fill("#search", "dog")
    page.expect(".word", ["the", "fog", "ran"])
    across, _ = page.run(BRIGHTEST, page.find("canvas"))
    assert 150.5 <= 149.4 + 2.7 * across <= 151
    assert page.texts(".badge, .beam") == []
    page.click(".link", "Show all 2 passages")
    assert len(page.texts(".passage")) == 2


def test_a_row_opens_at_the_fault_that_was_asked_for(show):
    page = show(two_faults())
    page.click("#filters [value=search]")
    in_sight = """(mark) => {
      const [own, box] = [mark, mark.closest(".wide")].map((e) => e.getBoundingClientRect());
      return box.left <= own.left && own.right <= box.right;
    }"""
    eventually(lambda: page.run(in_sight, page.find(".mark.chosen", "dog")))
    assert not page.run(in_sight, page.find(".mark", "cat"))


def two_faults():
    errors = Error("cat", "hat", "model", 0.5, 1), Error("dog", "fog", "search", 29.5, 30)
    middle = " well" * 56
    return one_recording(f"a cat{middle} the dog", f"a hat{middle} the fog", errors)


def test_few_tabs_reach_the_play_buttons(show):
    page = show(two_faults())
    page.find("canvas")
    page.press(Keys.TAB)
    page.press(Keys.ENTER)  # skips to the table
    stops = []
    for _ in range(7):
        page.press(Keys.TAB)
        stops.append(page.run("() => document.activeElement.textContent"))
    assert {"▶ Play all", "▶ 0:00.5"} <= set(stops)
    page.run("(word) => word.focus()", page.find(".word"))
    page.press(Keys.RIGHT)
    assert page.run("() => document.activeElement.textContent") == "hat"


def test_only_wrong_words_are_red_under_a_given_hypothesis(show):
    # The given text is wrong where the recognizer was right, and the reverse.
    errors = (Error("cat", "bat", "model", 0.5, 1),)
    page = show(one_recording("the cat sat down", "the cat sat town", errors, "the bat sat down"))
    page.expect(".word.wrong", ["town"])


def test_going_back_shows_the_table_as_it_was(show, tmp_path):
    page = show(diagnosis(CASES))
    page.click("#filters [value=model]")
    page.fill("#search", "owl")
    page.expect(".row .id", ["u1"])
    (tmp_path / "other.html").write_text("<p>Another page")
    page.open(tmp_path / "other.html")
    for move in (page.driver.back, page.driver.refresh):
        move()
        page.expect(".row .id", ["u1"])
        assert page.find("#search").get_property("value") == "owl"
        assert page.find("#filters [aria-pressed=true]").get_property("value") == "model"


def with_cures():
    result = diagnosis(CASES, causes={"u2": "search", "u10": "reference", "u1": "term"})
    cure = Cure("width", ("--beam-size", "10"), 0.3, 0.1, (0.2, 0.4), 4, "similar", 2, "time")
    better = replace(cure, kind="model", flags=("--model", "my model"), wer=0.1, verdict="better")
    cures = replace(better, recommended=True, note="Tried on half."), cure
    terms = (UnknownWord("owl", 1, 1),)
    return replace(result, cures=cures, unknown_words=terms, arguments=("data",))


def test_a_diagnosis_begins_with_its_conclusion_and_leads_to_its_errors(show):
    page = show(with_cures())
    order = page.run("() => [...document.querySelectorAll('main > [id]')].map((e) => e.id)")
    assert order[:6] == ["conclusion", "causes", "cures", "doubtful", "verdict", "utterances"]
    [command] = page.texts("#conclusion code")
    assert command.startswith("asr ") and command.endswith(" data --model 'my model'")
    assert page.texts("#causes b") == ["50% term", "25% search", "25% reference"]
    cells = ["10.00%", "20.00% to 40.00%", "2.0x the time", "recommended"]
    assert page.texts("#cures .chosen td") == ["--model 'my model'Tried on half.", *cells]
    page.click("#cures .copy", "--beam-size")
    page.expect(".copied", ["--beam-size 10"])
    page.fill("#search", Keys.CONTROL + "v")
    page.find("#count", "“--beam-size 10”")
    page.click("#doubtful a")
    page.expect(".opened .found", ["hat cat"])
    page.find(".error", "cause: reference")
    page.click("#terms a")
    page.expect(".row .found", ["old towel owl"])
    page.driver.back()
    page.expect(".row .id", ["u10"])
    page.click("#causes a[href*=cause-search]")
    page.expect(".row .id", ["u2"])


def test_users_text_stays_text(show):
    said, written = "</script><script>fail(1)</script>", "<!--<script><img/src=x>-->"
    name = '"><img src=x>{{7*7}}'
    page = show(diagnosis([(name, said, written, "model")]))
    page.find(".mended .differs", said)
    page.expect(".word.wrong", [written])
    page.find("h1", name)
    page.find("#causes", said)
    assert ids(page) == [name] and page.texts("img") == []


def test_a_recording_that_is_lost_costs_only_its_sound(show, tmp_path):
    gone = asr.Source(tmp_path / "gone.wav")
    moved = "moved", "the cat sat", gone, transcript({0: "the hat sat"}, 2)
    page = show(evaluation(moved, ("bad", "a dog", gone, asr.Failure("bad", "not audio"))))
    page.find(".problems", "bad: not audio")
    page.click(".row .id", "moved")
    page.find(".silence", "couldn't be read again")
    page.find(".error", "hat cat")


def test_many_utterances_and_the_limit_on_audio(show):
    cases = [(f"u{n}", "cat", "hat", "model" if n < 295 else "search") for n in range(300)]
    page = show(diagnosis(cases), audio_hours=0.005)  # 9 clips
    page.find("#limit", "291 of 300 passages")
    assert len(ids(page)) == 100
    page.click("#more")
    assert len(ids(page)) == 200
    page.fill("#search", "u299")
    page.find("canvas")  # search faults get their audio first
    page.fill("#search", "u294")
    page.find(".silence", "limit")
    page.find(".beam")


def test_a_comparison_shows_both_systems(show):
    references = {"a": "one cat", "b": "a dog", "c": "the hen"}
    first = asr.score(references, references | {"a": "one hat"})
    page = show(asr.compare(first, asr.score(references, references | {"b": "a fog"})))
    page.find("#verdict", "not significant")
    assert ids(page) == ["b", "a"]
    page.click("#filters [value=better]")
    page.expect(".excerpt > div", ["Aone hat cat", "Bone cat"])


def test_a_long_comparison_shows_the_differences_and_reaches_every_error(show):
    page = show(long_pair())
    assert page.texts(".row .changed") == ["late", "slate late", "blast last", "last"]
    page.click(".link", "Show every error")
    assert page.texts(".row del").count("shared") == 2 * 20


def sweep(wer):
    base = Trial(1, 0.7, wer, wer, 9, 3, 6, wer and 1.0, 2.0, "similar")
    trials = [replace(base, beam_size=width, alpha=a) for width in (1, 5) for a in (0.0, 0.7)]
    return Tuning(tuple(trials), trials[3], trials[1], asr.score(["a cat"], ["a hat"]))


@pytest.mark.parametrize("wer", [0.125, None])
def test_a_sweep_has_its_plots_and_its_recommendation(show, wer):
    page = show(sweep(wer))
    page.find("#verdict", "Use --beam-size 1 --alpha 0.7")
    assert page.texts(".chosen td")[:5] == ["1", "0.7", "12.50%" if wer else "n/a", "3", "6"]
    assert page.run("() => [...document.images].map((e) => e.naturalWidth > 0)") == [True] * 4
    page.resize(390)
    assert page.width() <= 390


@pytest.mark.parametrize("result", [with_cures, long_pair])
def test_a_page_fits_a_phone(show, result):
    page = show(result())
    page.resize(390)
    page.run("() => document.querySelectorAll('details').forEach((each) => (each.open = true))")
    if result is with_cures:
        page.click(".row .id")
        page.find(".tokens")
    assert page.width() <= 390


def test_diagnose_records_the_beam_for_its_page(visit, tiny, samples, tmp_path, monkeypatch):
    monkeypatch.setattr(Decoding, "load", lambda self: tiny)
    monkeypatch.chdir(tmp_path)
    options = ["--reference", "Giraffe.", "--language", "en", "--html", "page.html"]
    result = CliRunner().invoke(cli, ["diagnose", str(samples / "hello.flac"), *options])
    assert result.exit_code == 0, result.output
    page = visit(tmp_path / "page.html")
    page.find(".beam .reference.dropped")
    page.find("canvas")
