"""Small models whose every sequence can be enumerated, and slow oracles for them."""

import itertools
import math
import zlib

import numpy as np
import torch

END = 0
START = -1


class TableDecoder:
    """`table(item, prefix)` gives the logits of the next token."""

    def __init__(self, table, items=1):
        self.table = table
        self.rows = [(item, ()) for item in range(items)]
        self.most_rows = 0

    def advance(self, tokens):
        self.rows = [
            (item, prefix if token == START else (*prefix, token))
            for (item, prefix), token in zip(self.rows, tokens.tolist(), strict=True)
        ]
        self.most_rows = max(self.most_rows, len(self.rows))
        return torch.tensor(np.array([self.table(*row) for row in self.rows]), dtype=torch.float32)

    def select(self, parents):
        self.rows = [self.rows[parent] for parent in parents.tolist()]


def random_table(seed, size=4, spread=2.0):
    def table(item, prefix):
        key = zlib.crc32(repr((item, prefix)).encode())
        return np.random.default_rng([seed, key]).normal(0, spread, size)

    return table


def listed_table(words, probabilities):
    """From {prefix: {next word: probability}}. `words[0]` ends a text, as it does by default."""

    def table(item, prefix):
        following = probabilities.get(" ".join(words[token] for token in prefix), {words[0]: 1})
        return [math.log(following[word]) if word in following else -math.inf for word in words]

    return table


def oracle_score(table, item, tokens, alpha):
    """The score of tokens that include the end token, straight from the definition."""
    total = 0.0
    for step, token in enumerate(tokens):
        logits = np.array(table(item, tuple(tokens[:step])), dtype=float)
        total += logits[token] - np.log(np.exp(logits).sum())
    return total / len(tokens) ** alpha


def all_sequences(size, max_tokens):
    for length in range(max_tokens):
        for tokens in itertools.product(range(1, size), repeat=length):
            yield (*tokens, END)
