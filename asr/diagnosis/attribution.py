"""Verdicts from forced scores: does the objective prefer the corrected text, or the wrong one?"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from asr.diagnosis.results import Fault
from asr.diagnosis.spellings import Speller
from asr.models.tokenizer import Tokenizer
from asr.search import Hypothesis, Lattice, Objective, StepDecoder, best_paths

# How hard the best spelling is looked for: see `best_paths`.
_SPELLINGS, _SPELLING_MARGIN = 3, 3.0
_JOINT_DEFICIT = 5.0  # nats; errors that lose by more alone aren't tried in pairs

Edits = frozenset[int]
_Query = tuple[int, Edits, Edits]  # a case, the edits to correct, and those to respell


@dataclass(frozen=True)
class Case:
    """A hypothesis with errors, for one item of a batch."""

    item: int
    tokens: tuple[int, ...]
    speller: Speller


@dataclass(frozen=True)
class Verdict:
    """On one error. Without `corrected`, it couldn't be scored."""

    corrected: Hypothesis | None
    rival: Hypothesis | None
    together: bool = False

    @property
    def deficit(self) -> float:
        """Nats by which the corrected text is less likely."""
        return (
            self.rival.logprob - self.corrected.logprob
            if self.corrected and self.rival
            else math.inf
        )

    @property
    def fault(self) -> Fault:
        if self.corrected is None or self.rival is None:
            return "unscored"
        return fault_of(self.corrected.score, self.rival.score)


@dataclass(frozen=True)
class Judgement:
    reference: Hypothesis | None  # every error corrected, in the best spelling found
    hypothesis: Hypothesis | None
    verdicts: dict[int, Verdict]  # by edit


def fault_of(reference_score: float, hypothesis_score: float) -> Fault:
    """Only a strictly better reference proves that the search missed something."""
    return "search" if reference_score > hypothesis_score else "model"


def flipping_alpha(corrected: Hypothesis, rival: Hypothesis) -> float | None:
    """The alpha, from 0 to 2, at which the two texts tie."""
    sums = [-(each.logprob + sum(each.bonuses)) for each in (corrected, rival)]
    if len(corrected.tokens) == len(rival.tokens) or min(sums) <= 0:
        return None
    alpha = math.log(sums[0] / sums[1]) / math.log(len(corrected.tokens) / len(rival.tokens))
    return alpha if 0 <= alpha <= 2 else None


class Judge:
    """Scores all its texts, the hypotheses too, through the same forced path."""

    def __init__(
        self,
        new_decoder: Callable[[], StepDecoder],
        items: int,
        objective: Objective,
        tokenizer: Tokenizer,
        cases: Sequence[Case],
    ) -> None:
        self._new_decoder, self._items, self._objective = new_decoder, items, objective
        self._tokenizer, self._cases = tokenizer, cases
        self._best: dict[_Query, Hypothesis | None] = {}

    def references(self) -> list[Hypothesis | None]:
        """For each case, the best spelling of its text with every edit made."""
        queries = [(index, self._all(index), Edits()) for index in range(len(self._cases))]
        self._score(queries)
        return [self._best[query] for query in queries]

    def judge(self) -> list[Judgement]:
        none = Edits()
        cases = range(len(self._cases))
        self._score(
            [(case, corrected, none) for case in cases for corrected in (none, self._all(case))]
            + [(case, group, none) for case in cases for group in self._groups(case)]
        )
        # A corrected text that beats the hypothesis may owe that to a comma, so it has to beat the
        # wrong words' best spelling too. One that loses needs no stronger rival.
        self._score(
            [
                (case, none, group)
                for case in cases
                for group in self._groups(case)
                if self._verdict(case, group).fault == "search"
            ]
        )
        verdicts = [{g: self._verdict(case, g) for g in self._groups(case)} for case in cases]
        self._find_joint_winners(verdicts)
        return [
            Judgement(
                self._best[case, self._all(case), none],
                self._best[case, none, none],
                {edit: verdict for group, verdict in verdicts[case].items() for edit in group},
            )
            for case in cases
        ]

    def _find_joint_winners(self, verdicts: list[dict[Edits, Verdict]]) -> None:
        """Try the errors that lose alone all at once, and in pairs of neighbours."""
        trials = []
        for case, own in enumerate(verdicts):
            won = Edits().union(*(group for group in own if own[group].fault == "search"))
            lost = [group for group in own if own[group].fault == "model"]
            hopeful = [group for group in lost if own[group].deficit < _JOINT_DEFICIT]
            pairs = [pair for pair in pairwise(hopeful) if self._cases[case].speller.near(*pair)]
            for groups in dict.fromkeys([*pairs, tuple(lost)] if len(lost) > 1 else []):
                trials.append((case, won, groups, Edits().union(*groups)))
        self._score([(case, won | joint, Edits()) for case, won, _, joint in trials])
        trials = [
            (case, won, groups, joint)
            for case, won, groups, joint in trials
            if self._verdict(case, won | joint).fault == "search"
        ]
        self._score([(case, won, joint) for case, won, _, joint in trials])
        for case, won, groups, joint in trials:
            corrected = self._best[case, won | joint, Edits()]
            # Beating the hypothesis isn't enough, if only some of the errors did the winning.
            rivals = [self._best[case, won, joint], self._best[case, Edits(), Edits()]]
            rivals += [verdict.corrected for verdict in verdicts[case].values() if verdict.together]
            verdict = Verdict(corrected, _highest(rivals), together=True)
            if verdict.fault == "search":
                verdicts[case] |= dict.fromkeys(groups, verdict)

    def _groups(self, case: int) -> list[Edits]:
        return [Edits(group) for group in self._cases[case].speller.groups]

    def _all(self, case: int) -> Edits:
        return Edits().union(*self._groups(case))

    def _verdict(self, case: int, edits: Edits) -> Verdict:
        rivals = [self._best.get((case, Edits(), each)) for each in (Edits(), edits)]
        return Verdict(self._best[case, edits, Edits()], _highest(rivals))

    def _score(self, queries: Sequence[_Query]) -> None:
        """Find each query's best text. The plain spellings are for where no other is valid."""
        for plain in (False, True):
            queries = [query for query in dict.fromkeys(queries) if not self._best.get(query)]
            if not queries:
                return
            lattices = [self._lattice(query, plain) for query in queries]
            found = best_paths(
                *(self._new_decoder(), self._objective, lattices, self._items),
                width=_SPELLINGS,
                margin=_SPELLING_MARGIN,
            )
            for (case, corrected, respelled), paths in zip(queries, found, strict=True):
                means = self._cases[case].speller.means
                valid = (
                    p for p in paths if means(self._tokenizer.decode(p.tokens[:-1]), corrected)
                )
                self._best[case, corrected, respelled] = next(valid, None)

    def _lattice(self, query: _Query, plain: bool) -> Lattice:
        case, corrected, respelled = self._cases[query[0]], query[1], query[2]
        if not corrected and not respelled:  # the search's own token ids
            return Lattice(case.item, [[case.tokens]])
        return Lattice(case.item, case.speller.slots(corrected, respelled, plain))


def _highest(candidates: Sequence[Hypothesis | None]) -> Hypothesis | None:
    return max(filter(None, candidates), key=lambda each: each.score, default=None)
