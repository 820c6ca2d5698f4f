"""Results made without a model. Each recording is a quiet one with a tone on its wrong word."""

from dataclasses import replace
from pathlib import Path

import numpy as np

import asr
from asr.audio.source import Source
from asr.datasets.test_sets import TestSet, Utterance
from asr.diagnosis import results as diagnosed
from asr.evaluation.scoring import evaluate_transcripts
from asr.transcripts.transcript import Segment, Transcript, Word

RATE = 16_000


def tone(seconds, start, end, hertz=2000):
    times = np.arange(round(seconds * RATE)) / RATE
    sound = 0.5 * np.sin(2 * np.pi * hertz * times) * ((start <= times) & (times < end))
    return sound.astype(np.float32)


def transcript(windows, duration):
    """`windows` has each window's text by its start. Every word takes half a second."""
    segments = []
    for start, text in windows.items():
        words = [
            Word(f" {word}", start + n / 2, start + (n + 1) / 2, 0.9)
            for n, word in enumerate(text.split())
        ]
        segments.append(Segment(len(segments), start, words[-1].end, text, -0.1, tuple(words)))
    text = " ".join(windows.values())
    return Transcript(text, "en", None, duration, tuple(segments), (), (), {})


def evaluation(*utterances):
    """Each is (id, reference, Source, Transcript or Failure)."""
    entries = [Utterance(id=u[0], reference=u[1], source=u[2]) for u in utterances]
    test_set = TestSet(Path(utterances[0][0]), "made up", tuple(entries), len(entries))
    return evaluate_transcripts(test_set, [u[3] for u in utterances], language="en")


def diagnosis(cases, causes=None):
    """Each is (id, said, written, fault), for the X of "the X sat". `causes` goes by id."""
    source = Source(tone(2, 0.5, 1))
    scores = evaluation(
        *(
            (name, f"the {said} sat", source, transcript({0: f"the {written} sat"}, 2))
            for name, said, written, _ in cases
        )
    )
    utterances = (_utterance(*each, (causes or {}).get(each[0], "hearing")) for each in cases)
    return diagnosed.Diagnosis(scores, tuple(utterances), None, ())


def one_recording(reference, written, errors, given=None):
    """A diagnosis with these errors. `given` is a hypothesis in place of the `written` one."""
    seconds = len(written.split()) / 2
    heard = replace(transcript({0: written}, seconds), text=given or written)
    scores = evaluation(("u", reference, Source(tone(seconds, 0, 1)), heard))
    utterance = diagnosed.UtteranceDiagnosis("u", "model", None, written, *[None] * 4, errors)
    return diagnosed.Diagnosis(scores, (utterance,), None, (), given is not None)


def long_pair():
    """Two systems on 1,400 words. They share 20 errors, and differ in two words near the end."""
    words = ["".join("bdfghjklmn"[int(digit)] + "u" for digit in str(n + 100)) for n in range(1400)]
    words[1300], words[1390] = "late", "last"
    first = ["shared" if n % 50 == 10 and n < 1000 else word for n, word in enumerate(words)]
    second = list(first)
    first[1390], second[1300] = "blast", "slate"
    reference = [" ".join(words)]
    return asr.compare(*(asr.score(reference, [" ".join(each)]) for each in (first, second)))


def _scored(word, logprob):
    pairs = ("the", -0.25), (f" {word}", logprob), (" sat", -0.5), ("<end>", 0.0)
    tokens = tuple(diagnosed.Token(*pair, 0.0) for pair in pairs)
    return diagnosed.Scored(f"the {word} sat", (logprob - 0.75) / 4, logprob - 0.75, tokens)


def _utterance(name, said, written, fault, cause):
    mended, rival = _scored(said, -1.0 if fault == "search" else -7.0), _scored(written, -3.0)
    figures = mended.text, rival.text, mended.score, rival.score, mended.logprob, rival.logprob
    if fault is None:
        return diagnosed.UtteranceDiagnosis(name, None, *figures)
    steps = (
        (diagnosed.BeamNode("the", -0.25, 1, None, True, True, True),),
        (
            diagnosed.BeamNode(f" {written}", -3.25, 1, 0, True, False, True),
            diagnosed.BeamNode(f" {said}", -np.inf, 40, 0, False, True, False),
        ),
    )
    error = diagnosed.Error(
        *(said, written, fault, 0.5, 1.0, mended.score - rival.score),
        cause=cause,
        word_errors=len(written.split()),
        window=0,
        mended=mended,
        rival=rival,
        mended_at_width=5 if fault == "search" else None,
        beam=diagnosed.BeamDrawing(0, "", steps),
    )
    window = diagnosed.WindowDiagnosis(0.0, 2.0, mended, rival)
    return diagnosed.UtteranceDiagnosis(name, fault, *figures, (error,), (window,))
