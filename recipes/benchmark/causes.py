"""Plant errors whose cause is known, and count how often `diagnose` names it.

    python recipes/benchmark/causes.py CLIPS --model base

CLIPS is a test set of short, clean recordings. Typos and stutters are planted in its references,
at words that the model gets right. Bad cuts are made in its audio, inside a first or last word.
Rare terms are spoken by espeak-ng, so that speech is synthetic. A plant that causes no error, such
as a term that the model knows, isn't counted.
"""

import argparse
import io
import random
import string
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import asr
from asr.audio.reading import read_samples
from asr.datasets.test_sets import TestSet, Utterance
from asr.diagnosis.results import Cause, Error

TERMS = """amlodipine Bratislava levothyroxine Okonkwo cholecystitis Grafana Tegucigalpa quinoa
Siobhan metoprolol Kubernetes paroxysmal Ouagadougou Nakamura apixaban Szczecin echinacea Anselm
pantoprazole Llandudno diverticulitis Zawadzki Terraform gnocchi Reykjavik sertraline Abernathy
meniscus Thessaloniki chamomile Oyelaran furosemide PostgreSQL Cholmondeley bruschetta Vanuatu
clopidogrel Krishnamurthy syncope Antananarivo""".split()  # noqa: SIM905
SENTENCES = [
    "We talked about {} for a long time.",
    "She asked me about {} again this morning.",
    "I had never heard of {} before last week.",
]


@dataclass(frozen=True)
class Plant:
    kind: str
    cause: Cause
    utterance: Utterance
    word: str  # that an error's reference must hold, to be this plant's
    times: tuple[float, float] = (0, float("inf"))  # that the error must touch

    def owns(self, error: Error) -> bool:
        touches = error.start <= self.times[1] and self.times[0] <= error.end
        return touches and self.word.casefold() in error.reference.casefold()


def typo(word: str, rng: random.Random) -> str:
    at, letter = rng.randrange(1, len(word) - 1), rng.choice(string.ascii_lowercase)
    swapped = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
    dropped, doubled = word[:at] + word[at + 1 :], word[:at] + word[at] + word[at:]
    return rng.choice([swapped, dropped, doubled, word[:at] + letter + word[at + 1 :]])


def stutter(words: list[str], at: int, rng: random.Random) -> str:
    word = words[at]
    return rng.choice([word, f"{word} {word}", f"{word} {words[at + 1]}", word[:3]])


def plants(clip: Utterance, transcript: asr.Transcript, rng: random.Random) -> Iterator[Plant]:
    timed = [word for segment in transcript.segments for word in segment.words]
    written = [word.word.strip(" ,.?!").lower() for word in timed]
    words = clip.reference.lower().split()
    # Words that the model got right, as it did their neighbours.
    right = [
        at
        for at in range(1, len(words) - 1)
        if len(words[at]) > 3
        and words[at].isalpha()
        and " ".join(words[at - 1 : at + 2]) in " ".join(written)
    ]
    if len(right) < 2:
        return
    first, second = rng.sample(right, 2)
    for kind, cause, at in (("typo", "reference", first), ("stutter", "style", second)):
        added = typo(words[at], rng) if kind == "typo" else stutter(words, at, rng)
        changed = " ".join([*words[:at], added, *words[at + (kind == "typo") :]])
        yield Plant(kind, cause, replace(clip, reference=changed), added.split()[-1])

    at = rng.choice([0, -1])
    if written[at] == words[at]:
        middle = (timed[at].start + timed[at].end) / 2
        source = replace(clip.source, **{"end" if at else "start": middle})
        kind, start = "bad cut of a segment", source.start
        if rng.random() < 0.5:  # the rest of the audio is gone
            kind, start, source = "bad cut of a file", 0, asr.Source(read_samples(source))
        edge = middle if at else start
        yield Plant(kind, "window", replace(clip, source=source), words[at], (edge - 1, edge + 1))


def spoken_terms(rng: random.Random, count: int) -> Iterator[Plant]:
    for term in rng.sample(TERMS, min(count, len(TERMS))):
        text = rng.choice(SENTENCES).format(term)
        command = ["espeak-ng", "-v", "en-us", "-s", "150", "--stdout", text]
        audio = io.BytesIO(subprocess.run(command, capture_output=True, check=True).stdout)
        utterance = Utterance(id=term, reference=text, source=asr.Source(audio))
        yield Plant("rare term", "term", utterance, term)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips")
    parser.add_argument("--model", default="base")
    parser.add_argument("--seconds", type=float, default=8, help="longer clips are left out")
    parser.add_argument("--limit", type=int, default=40, help="of clips, and of terms")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int)
    given = parser.parse_args()

    asr.tune_process()
    rng, recognizer = random.Random(given.seed), asr.load(given.model, threads=given.threads)
    test_set = asr.read_test_set(given.clips)
    clips = [each for each in test_set.utterances if (each.duration or 0) <= given.seconds]
    clips = rng.sample(clips, min(given.limit, len(clips)))
    transcripts = recognizer.transcribe_many([each.source for each in clips], language="en")
    planted = list(spoken_terms(rng, given.limit))
    for clip, transcript in zip(clips, transcripts, strict=True):
        planted += plants(clip, transcript, rng) if isinstance(transcript, asr.Transcript) else ()

    utterances = tuple(replace(each.utterance, id=str(n)) for n, each in enumerate(planted))
    planted_set = TestSet(test_set.path, "planted", utterances, len(utterances))
    diagnosis = asr.diagnose(recognizer, planted_set, language="en")
    counted: Counter[str] = Counter()
    right: Counter[str] = Counter()
    for plant, utterance in zip(planted, diagnosis.utterances, strict=True):
        if error := next(filter(plant.owns, utterance.errors), None):
            counted[plant.kind] += 1
            right[plant.kind] += error.cause == plant.cause
            if error.cause != plant.cause:
                print(f"{plant.kind}: {error.hypothesis!r} for {error.reference!r}: {error.cause}")
    for kind, count in sorted(counted.items()):
        print(f"{kind:22} {right[kind]:3} of {count:3}  {right[kind] / count:.0%}")


if __name__ == "__main__":
    main()
