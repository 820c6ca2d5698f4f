"""What a run has done so far, and its plot."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from asr.files import atomic_path


@dataclass(frozen=True)
class Epoch:
    number: int  # 0 is a pretrained model before any training
    loss: float | None  # the mean over its batches, in nats a token
    wer: float | None  # on the held-out utterances, if they were decoded after it
    seconds: float  # since the run began, without the time for which it was stopped


@dataclass(frozen=True)
class History:
    epochs: tuple[Epoch, ...] = ()  # the finished ones
    steps: int = 0
    losses: tuple[float, ...] = ()  # of the batches since the last finished epoch
    seconds: float = 0.0
    left_out: tuple[str, ...] = ()  # each utterance that isn't trained on, and why

    @property
    def finished_epochs(self) -> int:
        return self.epochs[-1].number if self.epochs else 0

    @property
    def best(self) -> Epoch:
        """The epoch with the lowest held-out WER; of equals, the one that trained longest."""
        measured = [epoch for epoch in reversed(self.epochs) if epoch.wer is not None]
        return min(measured, key=lambda epoch: epoch.wer or 0.0)

    def to_text(self) -> str:
        return json.dumps(asdict(self), indent=1)

    @classmethod
    def from_text(cls, text: str) -> History:
        saved = json.loads(text)
        epochs = tuple(Epoch(**epoch) for epoch in saved["epochs"])
        losses, left_out = tuple(saved["losses"]), tuple(saved["left_out"])
        return cls(epochs, saved["steps"], losses, saved["seconds"], left_out)

    def plot(self, path: Path) -> None:
        from matplotlib.figure import Figure
        from matplotlib.ticker import MaxNLocator

        figure = Figure(figsize=(9, 3.5), layout="constrained")
        left, right = figure.subplots(1, 2, sharex=True)
        losses = {each.number: each.loss for each in self.epochs if each.loss is not None}
        left.plot(list(losses), list(losses.values()), marker=".")
        left.set(xlabel="Epoch", ylabel="Training loss (nats a token)", ylim=(0, None))
        left.xaxis.set_major_locator(MaxNLocator(integer=True))
        rates = {each.number: 100 * each.wer for each in self.epochs if each.wer is not None}
        kept = self.best.number
        right.plot(list(rates), list(rates.values()), marker=".")
        right.plot(kept, rates[kept], "o", label=f"Kept: {rates[kept]:.1f}%, epoch {kept}")
        right.set(xlabel="Epoch", ylabel="Held-out WER (%)", ylim=(0, None))
        right.legend()
        with atomic_path(path) as scratch:
            figure.savefig(scratch, format="png", dpi=110)
