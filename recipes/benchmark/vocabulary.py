"""Measure --vocabulary on an English test set: its rare words, among distractors.

A rare word is outside the 5,000 commonest in wordfreq. Distractors are drawn from the next 45,000.
"""

import argparse
import random
import re
import time
from collections.abc import Sequence
from dataclasses import replace

import wordfreq
from rapidfuzz.distance import Levenshtein

import asr
from asr.evaluation.metrics import UtteranceScore

COMMON = 5000


def make_vocabulary(references: Sequence[str], distractors: int) -> tuple[set[str], list[str]]:
    """The references' rare words, and the distractors."""
    ranked = wordfreq.top_n_list("en", 10 * COMMON)
    said = {word for text in references for word in re.findall(r"[a-z']+", text.lower())}
    unsaid = [word for word in ranked[COMMON:] if word.isalpha() and word not in said]
    return said - set(ranked[:COMMON]), random.Random(0).sample(unsaid, distractors)


def count_errors(utterances: Sequence[UtteranceScore], listed: set[str]) -> list[list[int]]:
    """[errors, words] for other words, then for listed ones. An insertion counts as its word."""
    counts = [[0, 0], [0, 0]]
    for each in utterances:
        reference, hypothesis = (
            each.normalized_reference.split(),
            each.normalized_hypothesis.split(),
        )
        for word in reference:
            counts[word in listed][1] += 1
        for chunk in Levenshtein.opcodes(reference, hypothesis):
            words = reference[chunk.src_start : chunk.src_end]
            for word in words or hypothesis[chunk.dest_start : chunk.dest_end]:
                counts[word in listed][0] += chunk.tag != "equal"
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test_set")
    parser.add_argument("--model", default="auto")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--distractors", type=int, default=500)
    arguments = parser.parse_args()

    test_set = asr.read_test_set(arguments.test_set)
    references = [utterance.reference for utterance in test_set.utterances]
    rare, distractors = make_vocabulary(references, arguments.distractors)
    terms = sorted([*rare, *distractors])
    recognizer = asr.load(arguments.model, threads=arguments.threads)
    recognizer.transcribe(replace(test_set.utterances[0].source, end=5), language="en")  # a warm-up
    print(f"{len(rare)} rare words and {len(distractors)} distractors\n")
    print("| Vocabulary | WER | Errors on listed words | WER on other words | CPU seconds |")
    print("|---|---|---|---|---|")
    for name, vocabulary in (("none", []), ("all", terms), ("distractors only", distractors)):
        started = time.process_time()
        evaluation = asr.evaluate(recognizer, test_set, language="en", vocabulary=vocabulary)
        seconds = time.process_time() - started
        other, listed = count_errors(evaluation.utterances, set(terms))
        figures = f"{listed[0]} of {listed[1]} | {other[0] / other[1]:.2%} | {seconds:.1f}"
        print(f"| {name} | {evaluation.wer:.2%} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
