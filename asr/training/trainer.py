"""The training loop, for every model family."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from statistics import fmean

import numpy as np
import torch

from asr.audio import SAMPLE_RATE
from asr.errors import AsrError, UsageError
from asr.evaluation.scoring import evaluate
from asr.models.checkpoints import find_checkpoint
from asr.models.precision import choose_precision
from asr.models.rnn.trainable import TrainableRnn
from asr.models.trainable import Trainable
from asr.models.whisper.trainable import TrainableWhisper
from asr.text.equivalences import with_equivalences
from asr.training.batches import Examples, plan_epoch
from asr.training.config import Config, Whisper
from asr.training.corpus import Speech, Split, read_split, written
from asr.training.folder import RunFolder, write_model
from asr.training.history import Epoch, History
from asr.training.learner import Learner
from asr.transcription.recognizer import load

SAVE_SECONDS = 120.0  # the most work that a killed run loses


@dataclass(frozen=True)
class Listener:
    note: Callable[[str], None]
    progress: Callable[[str, float, float], None]  # (stage, done, total)


def run(config: Config, device: str | None, threads: int | None, listener: Listener) -> History:
    chosen = choose_precision(device, "float32").device
    split = read_split(config.data)
    settings = config.settings() | {"the data's fingerprint": split.fingerprint()}
    folder = RunFolder(config.output)
    folder.check(settings)
    with _torch_settings(chosen, threads):
        # All that can be refused comes before anything is written.
        whisper = config.whisper
        pretrained = _pretrained(whisper, config.data.language, chosen) if whisper else None
        with folder.claim(settings):
            if history := folder.finished(config.training.epochs):
                listener.note(f"{folder.path}: this run has finished already")
            else:
                for line in (*split.sources, split.describe()):
                    listener.note(line)
                history = _Trainer(config, split, folder, pretrained, chosen, listener).train()
            folder.tidy()
    return history


@contextmanager
def _torch_settings(device: torch.device, threads: int | None) -> Iterator[None]:
    """For the run alone: the caller gets its threads and its random numbers back."""
    if threads is not None and threads < 1:
        raise UsageError(f"threads are 1 or more, not {threads}")
    before = torch.get_num_threads()
    torch.set_num_threads(threads or before)
    torch.set_flush_denormal(True)  # tiny gradients would otherwise slow a processor down
    try:
        with torch.random.fork_rng([device] if device.type == "cuda" else []), torch.enable_grad():
            yield
    except torch.OutOfMemoryError as error:
        raise AsrError(
            "the device ran out of memory; "
            "start again in another folder, with a lower training.batch_seconds"
        ) from error
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(before)


def _pretrained(settings: Whisper, language: str, device: torch.device) -> Trainable:
    model = TrainableWhisper(find_checkpoint(settings.model), language, device)
    for pattern in settings.freeze:
        if not (names := [name for name in model.tensors if fnmatchcase(name, pattern)]):
            raise UsageError(f"whisper.freeze: no tensor's name matches {pattern!r}")
        for name in names:
            model.tensors[name].requires_grad_(False)
    if not any(tensor.requires_grad for tensor in model.tensors.values()):
        raise UsageError("whisper.freeze leaves nothing to train")
    return model


class _Trainer:
    """Every random choice follows from the seed and the step, so a resumed run is the same run."""

    def __init__(
        self,
        config: Config,
        split: Split,
        folder: RunFolder,
        pretrained: Trainable | None,
        device: torch.device,
        listener: Listener,
    ) -> None:
        self._config, self._split, self._folder = config, split, folder
        self._device, self._listener = device, listener
        self._began = self._saved = time.monotonic()
        self._failures: set[str] = set()
        self._normalizer = config.validation.normalizer
        if equivalences := config.validation.equivalences:
            self._normalizer = with_equivalences(equivalences, self._normalizer)

        speech = Speech(
            split.training, folder.scratch, lambda *at: listener.progress("Reading", *at)
        )
        texts = {at: written(each) for at, each in enumerate(split.training)}
        problems = {at: "its reference is empty" for at in texts if not texts[at]} | speech.problems
        texts = {at: text for at, text in texts.items() if at not in problems}
        tokens = {}
        if texts:
            seconds = speech.lengths[list(texts)].sum() / SAMPLE_RATE
            self._model = pretrained or self._new_rnn(list(texts.values()), seconds)
            tokens = {at: self._model.tokenizer.encode(text) for at, text in texts.items()}
            cap = self._model.objective.max_tokens
            for at in [at for at in tokens if len(tokens[at]) >= cap]:
                problems[at] = f"it has {len(tokens.pop(at))} tokens; the model writes {cap - 1}"
        left_out = tuple(f"{split.training[at].id}: {problems[at]}" for at in sorted(problems))
        for line in left_out:
            listener.note(f"Left out {line}")
        if not tokens:
            folder.tidy()  # so that mended recordings are read again
            raise AsrError("every utterance was left out, so there is nothing to train on")

        self._examples = Examples(self._model, speech, tokens, config.augmentation)
        self._learner = Learner(self._model, config.training)
        self._history = History(left_out=left_out)
        if saved := folder.load():
            self._history, state = saved
            self._learner.restore(state)
            self._began -= self._history.seconds
            listener.note(f"Resuming after step {self._history.steps:,}")

    def _new_rnn(self, texts: list[str], seconds: float) -> Trainable:
        assert self._config.rnn is not None
        torch.manual_seed(self._config.seed)
        settings = self._config.rnn.model_dump() | {"language": self._config.data.language}
        return TrainableRnn(settings, texts, seconds, self._device)

    def train(self) -> History:
        config, epochs = self._config, self._config.training.epochs
        if config.whisper and not self._history.epochs:
            self._finish_epoch(0)  # what training has to beat
        for epoch in range(self._history.finished_epochs, epochs):
            batches = plan_epoch(self._examples.lengths, config, epoch)
            for at in range(len(self._history.losses), len(batches)):
                steps, losses = self._history.steps, self._history.losses
                torch.manual_seed(np.random.SeedSequence([config.seed, steps]).generate_state(1)[0])
                batch = [self._examples(draw) for draw in batches[at]]
                loss = self._learner.learn(
                    batch, steps, (epoch + (at + 0.5) / len(batches)) / epochs
                )
                self._history = replace(self._history, steps=steps + 1, losses=(*losses, loss))
                if time.monotonic() - self._saved >= SAVE_SECONDS:
                    self._save()
                self._listener.progress("Training", epoch + (at + 1) / len(batches), epochs)
            self._finish_epoch(epoch + 1)
        return self._history

    def _finish_epoch(self, number: int) -> None:
        history, epochs = self._history, self._config.training.epochs
        last = number == epochs
        wer = self._held_out_wer() if last or number % self._config.validation.every == 0 else None
        loss = fmean(history.losses) if history.losses else None
        epoch = Epoch(number, loss, wer, seconds := time.monotonic() - self._began)
        self._history = replace(
            history, epochs=(*history.epochs, epoch), losses=(), seconds=seconds
        )
        facts = [] if loss is None else [f"loss {loss:.3f}"]
        if wer is not None:
            kept = self._history.best is epoch
            facts.append(f"held-out WER {wer:.2%}" + (" (kept)" if kept else ""))
            if kept:
                write_model(self._folder.path, self._model, self._learner.weights())
            self._folder.publish(self._history)
            if not last:
                self._save()
        self._listener.note(
            f"Epoch {number} of {epochs}, {seconds / 60:.1f} min: {', '.join(facts)}"
        )

    def _held_out_wer(self) -> float:
        """From a saved folder and by the path that `asr evaluate` takes, so the two agree."""
        candidate, settings = self._folder.scratch / "model", self._config.validation
        write_model(candidate, self._model, self._learner.weights())
        evaluation = evaluate(
            load(candidate, device=str(self._device), precision="float32"),
            self._split.held_out,
            normalizer=self._normalizer,
            language=self._config.data.language,
            beam_size=settings.beam_size,
            n_best=1,
        )
        for failed in evaluation.failures:
            if failed.id not in self._failures:
                self._listener.note(f"Held-out {failed.id} counts as deleted: {failed.failure}")
                self._failures.add(failed.id)
        if evaluation.wer is None:
            raise AsrError("the held-out references have no words once they are normalized")
        return evaluation.wer

    def _save(self) -> None:
        self._history = replace(self._history, seconds=time.monotonic() - self._began)
        self._folder.save(self._history, self._learner.state())
        self._saved = time.monotonic()
