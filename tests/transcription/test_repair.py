"""The rules for decoding a window again, with a scripted model."""

import random
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asr.transcription.repair import GAP_SECONDS, Candidate, Repair, find_loop, printable
from tests.transcription.scripted import WORD_SECONDS, ScriptedModel, Spoken, speak

NAMES = [
    f"{first}{second}" for first in ("ba", "di", "ko", "lu", "ne") for second in "bcdfgklnpstv"
]
TALK = " ".join(f"{name} _" if index % 6 == 5 else name for index, name in enumerate(NAMES))


def repaired(text, script, no_speech=0.0, speech=1.0, **options):
    spoken, window = speak(text)
    window = replace(window, speech=window.speech * speech)
    model = ScriptedModel(spoken, script, no_speech)
    [results] = Repair(model, **options)(model([window]))
    again = model.seconds - window.seconds
    assert sum(result.redecoded_seconds for result in results) == pytest.approx(again)
    words = [word.word.strip() for result in results for word in result.words]
    return words, [problem for each in results for problem in each.problems], again / window.seconds


def test_repair_needs_no_torch():
    code = "import sys, asr.transcription.repair; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_right_window_is_decoded_once():
    assert repaired(TALK, lambda window, words: words) == (NAMES, [], 0)


@pytest.mark.parametrize("lost", [slice(0, 12), slice(24, 36), slice(40, None)])
def test_speech_that_a_long_window_skips_is_found(lost):
    def script(window, words):
        return [word for word in words if window.seconds < 20 or word.text not in NAMES[lost]]

    assert repaired(TALK, script)[:2] == (NAMES, [])


def test_speech_that_is_skipped_again_when_decoded_alone_is_found():
    def script(window, words):
        """It stops at a certain word, wherever that is in the window."""
        texts = [word.text for word in words]
        return words[: texts.index(NAMES[29]) + 1] if NAMES[29] in texts else words

    assert repaired(TALK, script)[:2] == (NAMES, [])


def test_a_short_last_sentence_is_found():
    def script(window, words):
        return [word for word in words if window.seconds < 20 or word.text in NAMES]

    assert repaired(f"{TALK} see you", script)[:2] == ([*NAMES, "see", "you"], [])


def test_a_short_sentence_between_two_pauses_is_found():
    def script(window, words):
        return [word for word in words if window.seconds < 20 or word.text in NAMES]

    text = TALK.replace("div _", "div _ so they say _")
    assert repaired(text, script)[:2] == (text.replace("_", "").split(), [])


def test_a_cut_is_in_a_pause_though_the_next_word_was_timed_on_the_skipped_speech():
    spoken, window = speak(" ".join([*NAMES[:12], "_", *NAMES[12:]]))

    def script(part, words):
        if part.seconds < window.seconds:
            return words
        return [Spoken(word.text, spoken[10].start) for word in words[12:13]] + words[13:]

    model = ScriptedModel(spoken, script)
    [results] = Repair(model)(model([window]))
    assert [len(result.words) for result in results] == [12, len(NAMES) - 12]


def test_fillers_that_the_model_leaves_out_cost_little_and_raise_no_warning():
    def script(window, words):
        return [word for word in words if window.seconds < 5 or word.text in NAMES]

    words, problems, again = repaired(TALK.replace("kob", "um uh erm hmm uhm kob"), script)
    assert (words, problems) == (NAMES, [])
    assert 0 < again < 0.1


def test_the_pauses_in_a_gap_are_not_decoded_again():
    def script(window, words):
        return [word for word in words if window.seconds < 5 or word.text in NAMES]

    def seconds_again(fillers):
        text = TALK.replace("kob", f"{fillers} kob")
        words, problems, again = repaired(text, script)
        assert (words, problems) == (NAMES, [])
        return again * speak(text)[1].seconds

    assert seconds_again("um uh _ _ _ _ erm hmm uhm") < seconds_again("um uh erm hmm uhm") + 0.4


def test_a_text_that_runs_on_in_a_gap_is_no_reason_to_cut():
    def script(window, words):
        if window.seconds < 5:
            return [Spoken(text, window.start) for text in ("so", "very", "sorry") * 20]
        return [word for word in words if word.text in NAMES]

    words, _, again = repaired(TALK.replace("kob", "um uh erm hmm uhm kob"), script)
    assert words == NAMES and again < 0.1


def test_speech_that_no_try_makes_out_is_reported():
    def script(window, words):
        return [word for word in words if word.text not in NAMES[20:28]] or words[:1]

    _, problems, _ = repaired(TALK, script)
    assert [problem.kind for problem in problems] == ["missing words"]


def test_one_word_from_a_second_try_is_kept_and_the_rest_is_reported():
    def script(window, words):
        return [word for word in words if window.seconds < 20 and word.text == NAMES[3]]

    words, problems, _ = repaired(TALK, script)
    assert words == [NAMES[3]]
    assert problems[-1].end > 20


@pytest.mark.parametrize("phrase", ["good", "thank you", "it is a very good one"])
@pytest.mark.parametrize("persists", [False, True])
def test_a_loop_is_never_printed(phrase, persists):
    copies = 10 if phrase == "good" else 3

    def script(window, words):
        loops = words and (persists or window.seconds > 20)
        loop = [Spoken(text, words[-1].start) for text in phrase.split() * copies] if loops else []
        return words + loop

    words, problems, _ = repaired(TALK, script)
    assert not find_loop(words)
    assert [word for word in words if word in NAMES] == NAMES
    assert {problem.kind for problem in problems} == ({"loop"} if persists else set())


@pytest.mark.parametrize(
    "text", ["no " * 6, "good " * 40, "it is so _ " * 5, "1 0 0 0 0 0 0 0 0 0"]
)
def test_true_repeats_stay(text):
    words, problems, _ = repaired(text, lambda window, words: words)
    assert (words, problems) == (text.replace("_", "").split(), [])


def test_music_that_the_detector_passes_gets_no_text():
    def script(window, words):
        return [Spoken(text, window.start) for text in ("you", "Thank", "you.")]

    assert repaired(TALK, script, no_speech=0.7, speech=0.7)[0] == []
    assert repaired("hello there", lambda window, words: words, no_speech=0.7)[0] != []


def test_a_brief_sound_is_a_word_only_if_the_detector_is_certain():
    assert repaired("_ yeah _", lambda window, words: words, speech=0.85)[0] == []
    assert repaired("_ yeah _", lambda window, words: words, no_speech=0.9)[0] == ["yeah"]


def test_without_speech_detection_every_part_is_decoded():
    def script(window, words):
        return words if window.seconds < 20 else words[:1] * 30

    assert repaired(TALK, script, speech=0.01, only_speech=False)[:2] == (NAMES, [])


def test_a_runner_up_replaces_a_runaway_only_if_it_is_likelier():
    runaway, short = Candidate([" a"] * 60, -9, True), Candidate([" a", " b"], -4, False)
    assert printable([runaway, short], 10) == [1]
    assert printable([runaway, short._replace(logprob=-20)], 10) == [0]


@given(st.lists(st.sampled_from([" a", " A,", " b", "c", "."]), max_size=14))
def test_find_loop_equals_brute_force(pieces):
    keys = [piece.strip(" ,.").lower() for piece in pieces if piece != "."]
    expected = any(
        all(keys[n] == keys[n + period] for n in range(first, first + size - period))
        for period in range(1, 5)
        for size in [max(3 * period, 6)]
        for first in range(len(keys) - size + 1)
    )
    assert bool(find_loop(pieces)) == expected


@settings(max_examples=300)
@given(st.lists(st.booleans(), min_size=2, max_size=60), st.integers(0, 10**6))
def test_speech_ends_up_under_words_or_under_a_warning(pauses, seed):
    """Whatever a model does with each window that it is given."""
    chance = random.Random(seed)

    def script(window, words):
        first, stop = sorted(chance.choices(range(len(words) + 1), k=2))
        loop = words[first : first + 1] * 12
        return chance.choice([words, [], words[:first] + words[stop:], words[: first + 1] + loop])

    text = " ".join(
        f"{name} _" if pause else name for name, pause in zip(NAMES, pauses, strict=False)
    )
    spoken, _ = speak(text)
    words, problems, _ = repaired(text, script)
    assert not find_loop(words)
    lost = 0
    for word in spoken:
        middle = word.start + WORD_SECONDS / 2
        covered = word.text in words or any(p.start <= middle <= p.end for p in problems)
        lost = 0 if covered else lost + 1
        # A gap that is decoded alone and yields nothing new is taken for fillers, up to this long.
        assert lost * WORD_SECONDS <= 3 * GAP_SECONDS
