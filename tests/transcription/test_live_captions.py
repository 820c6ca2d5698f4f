"""Live captions with a scripted model, on audio that is loud exactly where a word is said."""

from dataclasses import asdict, replace
from itertools import pairwise
from random import Random

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from asr.audio.samples import Block
from asr.audio.source import Source
from asr.audio.speech import FRAME
from asr.transcription.live_captions import Captioner
from asr.transcription.live_words import count_known
from asr.transcription.options import Options
from asr.transcription.pipeline import Recording
from asr.transcription.results import DecodedWindow, Problem
from asr.transcripts.transcript import Alternative, Word
from tests.transcription.scripted import WORD_SECONDS, speak

RATE = 16_000


@pytest.fixture(scope="module", autouse=True)
def speech_by_level():
    def detect(samples):
        return np.pad(samples, (0, -len(samples) % FRAME))[::FRAME]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("asr.transcription.segmenter.SpeechDetector", lambda: detect)
        yield


class Session:
    """The model's times are off by up to `jitter`, and it garbles a word that is cut in two."""

    def __init__(self, script, jitter=0.0, edit=lambda decoded: decoded, **options):
        self.spoken, window = speak(script)
        self.speech, self.starts = window.speech, np.array([word.start for word in self.spoken])
        self.jitter, self.edit, self.random = jitter, edit, Random(0)
        self.windows, self.captions, self.delays, self.warnings = [], [], [], []
        chooses_model = options.pop("chooses_model", False)
        described = {"model": "scripted", **asdict(Options(**options))}
        self.captioner = Captioner(self.decode, 30, described, self.warnings.append, chooses_model)
        self.position = 0

    def decode(self, windows, earlier):
        self.windows += [(window.start, window.end, window.seconds) for window in windows]
        self.earlier = earlier
        return [self.edit(self.hear(window)) for window in windows]

    def hear(self, window):
        first, stop = np.searchsorted(self.starts + WORD_SECONDS / 2, [window.start, window.end])
        words = []
        for text, start in self.spoken[first:stop]:
            is_cut = start + WORD_SECONDS > window.end + 0.1
            start = max(window.start, start + self.random.uniform(-self.jitter, self.jitter))
            times = round(start, 3), round(start + WORD_SECONDS, 3)
            words.append(Word(" cut" if is_cut else f" {text}", *times, 0.9))
        return with_words(replace(DecodedWindow.blank(window), language="en"), words)

    def play(self, chunk_seconds=(0.1,), end=True):
        total = len(self.speech) * FRAME
        while self.position < total:
            stop = min(total, self.position + round(self.random.choice(chunk_seconds) * RATE))
            block = Block(self.position, self.speech[np.arange(self.position, stop) // FRAME])
            self.position = stop
            self.take([*self.captioner.add([block]), *self.captioner.step()])
        if end:
            self.take(self.captioner.add([], last=True))
        return self

    def take(self, captions):
        for caption in captions:
            self.captions.append(caption)
            if caption.type == "final":
                self.delays.append(self.position / RATE - caption.end)

    @property
    def finals(self):
        return [caption.text for caption in self.captions if caption.type == "final"]

    @property
    def said(self):
        return " ".join(word.text for word in self.spoken)


def with_words(decoded, words):
    text = "".join(word.word for word in words).strip()
    return replace(decoded, words=tuple(words), alternatives=(Alternative(text, -1, -1),))


SLOTS = ["I", "I", "no", "no,", "No.", "the", "pain", "Yes.", "_", "_ _ _", "_ " * 5, "_ " * 20]


@settings(max_examples=40, phases=[Phase.generate])
@given(
    st.randoms(use_true_random=True),
    st.sampled_from([4, 8, 9, 12]),
    st.lists(st.sampled_from([0.1, 0.3, 1, 3, 8, 45]), min_size=1, max_size=3),
)
def test_no_word_is_lost_or_doubled_however_the_audio_arrives(random, kinds, chunk_seconds):
    script = " ".join(random.choices(SLOTS[:kinds], k=random.randint(1, 200)))
    session = Session(f"So {script}", jitter=0.07).play(chunk_seconds)
    if kinds > 8 or max(chunk_seconds) < 8:
        assert " ".join(session.finals).lower() == session.said.lower()
    else:  # a whole window with no pause in it is cut inside a word, as a file's would be
        assert len(" ".join(session.finals).split()) == len(session.spoken)
    transcript = session.captioner.builder.result(Recording(0, Source(b"")))
    assert [segment.text for segment in transcript.segments] == session.finals
    assert transcript.text == " ".join(session.finals)
    words = [word for segment in transcript.segments for word in segment.words]
    assert all(one.start < one.end <= other.start for one, other in pairwise(words))
    assert max(seconds for *_, seconds in session.windows) <= 30


def test_later_decodings_may_drop_or_respell_words_that_are_final():
    def edit(decoded):
        until = session.captions and max(c.end * (c.type == "final") for c in session.captions)
        words = [
            replace(word, word=" other") if word.end <= (until or 0) else word
            for word in decoded.words
            if word.end > (until or 0) or session.random.random() < 0.7
        ]
        return with_words(decoded, words)

    session = Session(" ".join(f"W{n}{'.' * (n % 7 == 6)}" for n in range(150)), 0.07, edit)
    assert " ".join(session.play().finals) == session.said


def timed(text):
    pairs = [each.split("@") for each in text.split()]
    return [Word(f" {word}", float(start), float(start) + 0.3, 1) for word, start in pairs]


@pytest.mark.parametrize(
    ("final", "heard", "new"),
    [
        ("breath.@1 Okay.@2", "breath@1 okay,@3 and@4", "and"),  # across a pause
        ("I@1 I@1.3", "I@1 I@1.3 I@1.6 think@2", "I think"),
        ("is@1 fifty@1.3 meters@1.6", "is@1 50m@1.5 then@2", "then"),
        ("saw@1 the@1.3", "saw@1 a@1.3 man@1.6 in@1.9 the@2.2 car@2.5", "man in the car"),
        ("Yes.@1", "Yes.@2 Good.@3", "Yes. Good."),  # the model left out the first
        ("a@1 bit@1.3 yeah.@1.6", "a@1 bit,@1.3 yeah.@4 Okay.@4.3", "Okay."),  # timed late
        ("so@1 could@1.3 you@1.6", "so@1 could@4 you@4.3 go@4.6", "go"),
        ("is@1 constant@1.3 yeah.@1.6", "is@1 content,@1.3 yeah.@3 Okay.@3.3", "Okay."),
        ("you@1 smoke?@1.3", "you@1 smoke?@1.3 Smoke@3 what?@3.3", "Smoke what?"),  # said twice
        ("pain?@1 Yes.@1.3", "pain?@1 Yeah.@1.3 Yes.@4", "Yes."),
        ("你@1 好@1.3", "你@1.2 好@1.5 吗@1.8", "吗"),
    ],
)
def test_where_the_new_words_begin(final, heard, new):
    final, heard = timed(final), timed(heard)
    count = count_known(final, final[-1].end, heard)
    assert "".join(word.word for word in heard[count:]).strip() == new


def test_finals_are_sentences_and_partials_come_every_second():
    session = Session("How are you today? I am very well, thank you. _ _ _ _ Good. _ _ _").play()
    assert session.finals == ["How are you today?", "I am very well, thank you.", "Good."]
    assert max(session.delays) < 2.1
    partials = [caption for caption in session.captions if caption.type == "partial"]
    assert partials[0].text == "How are you"
    assert [round(caption.end) for caption in partials[:3]] == [1, 2, 3]


def test_long_speech_with_no_pause_or_punctuation_gives_finals_at_a_steady_cost():
    session = Session(" ".join(f"w{n}" for n in range(2000))).play([1])
    assert " ".join(session.finals) == session.said
    assert np.median(session.delays) < 2 and max(session.delays) < 5
    assert max(seconds for *_, seconds in session.windows) < 15
    assert len(session.captioner._final_words) < 100


def test_silence_is_never_decoded():
    session = Session("_ " * 100 + "Hello there. " + "_ " * 500).play([0.5])
    assert session.finals == ["Hello there."]
    assert len(session.windows) <= 3
    assert session.delays[0] < 1.5


def test_audio_that_comes_all_at_once_is_decoded_once():
    session = Session("One two three four five six. _ _ " * 100).play([1000])
    assert " ".join(session.finals) == session.said
    assert sum(seconds for *_, seconds in session.windows) < 1.1 * session.captioner.seconds


def test_a_stall_makes_the_open_words_final():
    session = Session("this is cut off in the").play(end=False)
    assert session.finals == []
    session.take(session.captioner.step(stalled=True))
    assert session.finals == [session.said]


def test_sound_without_words_leaves_the_open_audio():
    session = Session("la " * 400, edit=lambda decoded: with_words(decoded, [])).play([0.5])
    assert session.captions == []
    assert max(seconds for *_, seconds in session.windows) < 20


def test_a_partial_that_vanishes_is_taken_back():
    def edit(decoded):
        return decoded if decoded.end < 1 else with_words(decoded, [])

    session = Session("ah ah ah ah ah _ _ _ _ _", edit=edit).play()
    assert [(each.type, each.text) for each in session.captions] == [
        ("partial", "ah ah ah"),
        ("partial", ""),
    ]


def test_speech_that_fails_to_decode_is_reported_once():
    def fail(decoded):
        problem = Problem("failure", decoded.start, decoded.end, "out of memory")
        return replace(with_words(decoded, []), problems=(problem,))

    session = Session("one two three four five six _ _ _ _ _ _", edit=fail).play()
    assert session.warnings == [
        "the speech from 0:00:00.0 to 0:00:01.9 couldn't be decoded: out of memory"
    ]


def test_a_translation_hears_no_speech_twice_once_it_is_final():
    script = "One two three. _ _ _ " + "and four five six _ " * 20
    session = Session(script, task="translate").play()
    assert " ".join(session.finals) == session.said
    assert len(session.finals) > 3
    assert all(start > 1 for start, end, _ in session.windows if end > 3)


def test_the_first_choice_of_a_model_waits_for_enough_speech():
    session = Session("One two three four five. " * 4, chooses_model=True).play()
    assert session.windows[0][2] >= 2
    assert {code for each in session.earlier for code in each.languages} == {"en"}
