"""Measure how well words' probabilities are calibrated, or fit their weights with --fit.

Each folder has English recordings, each beside a .txt of what is said in it.
"""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np
from sklearn.linear_model import LogisticRegression

import asr
from asr.audio.folders import find_recordings
from asr.text.alignment import align_words
from asr.text.normalizers import get_normalizer
from asr.transcription import confidence
from asr.transcripts.transcript import DOUBTFUL

BINS = (0, 0.5, 0.8, 0.9, 0.97, 0.99, 1)


def wrong_words(words: list[asr.Word], reference: str) -> list[bool]:
    """Whether each word is part of an error. A word that was left out counts against none."""
    text = "".join(word.word for word in words)
    wrong = np.zeros(len(text), bool)
    for span in align_words(reference, text, get_normalizer("default", "en")):
        wrong[slice(*span.hypothesis)] = not span.correct
    ends = np.cumsum([len(word.word) for word in words])
    return [wrong[end - len(word.word.lstrip())] for end, word in zip(ends, words, strict=True)]


def gather(recognizer: asr.Recognizer, paths: list[Path]) -> tuple[np.ndarray, np.ndarray]:
    """The evidence for each word that was written, and whether it is wrong."""
    table: list[np.ndarray] = []

    def row_numbers(evidence: np.ndarray, error_bias: float) -> np.ndarray:
        """In place of its probability, a word takes the number of its row to the transcript."""
        table.extend(evidence)
        return np.arange(len(table) - len(evidence), len(table))

    rows, wrong = [], []
    with patch.object(confidence, "probabilities", row_numbers):
        results = recognizer.transcribe_many(paths, language="en")
        for path, result in zip(paths, results, strict=True):
            words = [word for segment in result.segments for word in segment.words]
            rows += [table[word.probability] for word in words]
            wrong += wrong_words(words, path.with_suffix(".txt").read_text())
    return np.array(rows), np.array(wrong)


def report(name: str, chances: np.ndarray, wrong: np.ndarray) -> None:
    worst, marked = np.argsort(chances)[: len(wrong) // 20], chances < DOUBTFUL
    print(f"{name}: {wrong.sum()} of {len(wrong)} wrong, {(1 - chances).sum():.0f} expected")
    print(f"  the most doubtful 5% hold {wrong[worst].sum() / wrong.sum():.0%} of them")
    print(f"  {marked.mean():.1%} are marked, and hold {wrong[marked].sum() / wrong.sum():.0%}")
    bins = np.digitize(chances, BINS[1:-1])
    for index in np.unique(bins):
        own, (low, high) = bins == index, BINS[index : index + 2]
        said, right = chances[own].mean(), 1 - wrong[own].mean()
        print(f"  {low} to {high}: {own.sum()} words, said {said:.3f}, right {right:.3f}")


def fit(sets: list[tuple[str, np.ndarray, np.ndarray]]) -> None:
    """The weights are shared, and each model has a constant of its own."""
    names = [name for name, _, wrong in sets for _ in wrong]
    evidence, wrong = (np.concatenate([each[n] for each in sets]) for n in (1, 2))
    models, which = np.unique(names, return_inverse=True)
    regression = LogisticRegression(C=1e4, fit_intercept=False, max_iter=500)
    regression.fit(np.column_stack([evidence, np.eye(len(models))[which]]), wrong)
    weights, biases = np.split(regression.coef_[0].round(2), [evidence.shape[1]])
    print(confidence.Weights(*weights.tolist()))
    for model, bias in zip(models, biases, strict=True):
        print(f"{model}: error_bias = {bias}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--models", nargs="+", default=["canary", "parakeet", "base"])
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    asr.tune_process()
    sets = []
    for model in arguments.models:
        with asr.load(model, threads=1) as recognizer:  # so that one thread fills the table
            for folder in arguments.folders:
                evidence, wrong = gather(recognizer, find_recordings(folder).recordings)
                chances = confidence.probabilities(evidence, recognizer.engine.model.error_bias)
                report(f"{model}, {folder}", chances, wrong)
                sets.append((model, evidence, wrong))
    if arguments.fit:
        fit(sets)


if __name__ == "__main__":
    main()
