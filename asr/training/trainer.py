"""The training loop, for every model family."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache, partial
from statistics import fmean

import numpy as np
import torch

from asr.audio import SAMPLE_RATE
from asr.errors import AsrError, UsageError
from asr.models.checkpoints import find_checkpoint
from asr.models.families import load_trainable
from asr.models.precision import choose_precision
from asr.models.rnn.trainable import TrainableRnn
from asr.models.trainable import Trainable, TrainingSetup
from asr.training.batches import Examples, plan_epoch
from asr.training.config import Config
from asr.training.corpus import Split, read_split
from asr.training.folder import RunFolder, write_model
from asr.training.history import Epoch, History
from asr.training.learner import Learner
from asr.training.speech import Speech, cut
from asr.training.validation import Validator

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
        setup = TrainingSetup(config.data.language, chosen, config.seed, folder.scratch)
        pretrained = _pretrained(config, setup)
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


def _pretrained(config: Config, setup: TrainingSetup) -> Trainable | None:
    if config.pretrained is None:
        return None
    model = load_trainable(find_checkpoint(config.pretrained), config.family, setup)
    for pattern in config.whisper.freeze if config.whisper else ():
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
        self._validator = Validator(config, split.held_out, folder.scratch, device, listener.note)

        speech = self._read_speech(pretrained)
        problems = {at: clip.problem for at, clip in enumerate(speech.clips) if clip.problem}
        texts = {at: clip.text for at, clip in enumerate(speech.clips) if at not in problems}
        tokens = {}
        if texts:
            seconds = speech.lengths[list(texts)].sum() / SAMPLE_RATE
            self._model = pretrained or self._new_rnn(list(texts.values()), seconds)
            tokens = {at: self._model.tokenizer.encode(text) for at, text in texts.items()}
            cap = self._model.objective.max_tokens
            for at in [at for at in tokens if len(tokens[at]) >= cap]:
                problems[at] = f"it has {len(tokens.pop(at))} tokens; the model writes {cap - 1}"
        left_out = tuple(f"{speech.clips[at].name}: {problems[at]}" for at in sorted(problems))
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

    def _read_speech(self, pretrained: Trainable | None) -> Speech:
        with ExitStack() as stack:
            recognizer = cache(
                lambda: stack.enter_context(self._validator.before_training(pretrained))
            )
            return Speech(
                self._split.training,
                self._folder.scratch,
                partial(cut, language=self._config.data.language, recognizer=recognizer),
                partial(self._listener.progress, "Reading"),
            )

    def _new_rnn(self, texts: list[str], seconds: float) -> Trainable:
        assert self._config.rnn is not None
        torch.manual_seed(self._config.seed)
        settings = self._config.rnn.model_dump() | {"language": self._config.data.language}
        return TrainableRnn(settings, texts, seconds, self._device)

    def train(self) -> History:
        config, epochs = self._config, self._config.training.epochs
        if config.pretrained and not self._history.epochs:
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
        return self._validator.wer(self._model, self._learner.weights())

    def _save(self) -> None:
        self._history = replace(self._history, seconds=time.monotonic() - self._began)
        self._folder.save(self._history, self._learner.state())
        self._saved = time.monotonic()
