"""Interruptions, memory, and running elsewhere."""

import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest

import asr
from asr.errors import AsrError
from asr.transcription.options import Options
from asr.transcription.workers import Job
from tests.signals import EASY, clip, silence


@pytest.fixture
def encoded(tiny, monkeypatch):
    """The length of each window that the model encodes."""
    lengths, encode = [], tiny.engine.model.encode

    def counting(windows):
        lengths.extend(map(len, windows))
        return encode(windows)

    monkeypatch.setattr(tiny.engine.model, "encode", counting)
    return lengths


def recording(names):
    return np.concatenate([part for name in names for part in (clip(name), silence(2.5))])


def interrupt(recognizer, samples, **options):
    def stop(index, segment):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(recognizer.transcribe_many([samples], resume=True, on_segment=stop, **options))


def test_an_interrupted_recording_goes_on_and_leaves_nothing_behind(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("ASR_CACHE", str(tmp_path))
    samples = recording(EASY * 2)
    interrupt(tiny, samples)
    resumed = tiny.transcribe(samples, resume=True)
    assert resumed.resumed_seconds > 0
    assert resumed.text == tiny.transcribe(samples).text
    assert not list((tmp_path / "journals").iterdir())


def test_a_damaged_journal_costs_only_its_damaged_windows(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("ASR_CACHE", str(tmp_path))
    samples = recording(EASY * 3)
    interrupt(tiny, samples)
    [path] = (tmp_path / "journals").iterdir()
    path.write_bytes(path.read_bytes().replace(b"forecast", b"forecost", 1)[:-9] + b"\xff")
    assert tiny.transcribe(samples, resume=True).text == tiny.transcribe(samples).text


def test_other_settings_or_audio_reuse_nothing(tiny):
    samples = recording(EASY[:2])
    interrupt(tiny, samples)
    assert tiny.transcribe(samples, resume=True, alpha=0.6).resumed_seconds == 0
    assert tiny.transcribe(samples * 0.9, resume=True).resumed_seconds == 0


def test_a_copy_of_a_recording_is_not_taken_for_an_interrupted_run(tiny, monkeypatch):
    monkeypatch.setattr(tiny.batcher.workers, "pool_seconds", 1)
    results = tiny.transcribe_many([recording(EASY)] * 12, resume=True, language="en")
    assert [result.resumed_seconds for result in results] == [0] * 12


@pytest.mark.parametrize("language", ["en", None])
def test_the_first_text_waits_for_one_window_only(tiny, encoded, language):
    interrupt(tiny, recording(EASY * 120), language=language)
    assert len(encoded) == 1


def test_text_goes_on_coming_before_a_long_recording_has_been_read(tiny, encoded):
    def stop_after_a_minute(index, segment):
        if segment.start > 60:
            raise KeyboardInterrupt

    samples = recording(EASY * 120)
    with pytest.raises(KeyboardInterrupt):
        tiny.transcribe(samples, language="en", on_segment=stop_after_a_minute)
    assert sum(encoded) < len(samples) / 2


def test_one_name_is_not_taken_for_a_list_of_letters(tiny):
    with pytest.raises(asr.UsageError, match="list of recordings"):
        tiny.transcribe_many("talk.flac")


CLUSTER = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}


def sizes(engine, items, options):
    return list(map(len, items))


@pytest.mark.parametrize("lost", ["workers", "scheduler"])
def test_a_lost_cluster_is_a_clear_error_and_the_work_is_kept(tiny, monkeypatch, recwarn, lost):
    from distributed import LocalCluster

    monkeypatch.setattr("asr.transcription.cluster.PATIENCE_SECONDS", 3)
    monkeypatch.setattr("asr.transcription.cluster._CONNECT_SECONDS", 5)
    with LocalCluster(n_workers=1, processes=False, protocol="tcp", **CLUSTER) as cluster:
        recognizer = asr.load("tiny", device="cpu", cluster=cluster.scheduler_address)
        large = recognizer.batcher.submit(Job(sizes, "tiny", Options()), bytes(20_000_000), 1)
        assert large.result() == 20_000_000
        interrupt(recognizer, clip("weather"))
        cluster.scale(0) if lost == "workers" else cluster.close()
        while lost == "workers" and cluster.scheduler.workers:
            time.sleep(0.1)
        with pytest.raises(AsrError, match="cluster at .* was lost"):
            recognizer.transcribe(clip("library"), resume=True)
        assert recognizer.transcribe(clip("weather"), resume=True).resumed_seconds > 0
        recognizer.close()
    assert not [each for each in recwarn if "large" in str(each.message)]


def test_cluster_equals_a_local_run_though_a_worker_is_killed(tiny_exact, samples):
    from distributed import Client, LocalCluster

    paths = sorted(Path(samples).glob("[c-h]*.flac"))
    expected = [result.text for result in tiny_exact.transcribe_many(paths)]
    with LocalCluster(n_workers=2, **CLUSTER) as cluster, Client(cluster) as client:
        recognizer = asr.load("tiny", exact=True, device="cpu", cluster=cluster.scheduler_address)
        processes, submit = client.run(os.getpid), recognizer.batcher.workers.submit

        def submit_and_kill(*arguments, **keywords):
            future = submit(*arguments, **keywords)
            while processes and not future.done():
                if busy := [address for address, tasks in client.processing().items() if tasks]:
                    os.kill(processes[busy[0]], signal.SIGKILL)
                    processes.clear()
            return future

        recognizer.batcher.workers.submit = submit_and_kill
        assert [result.text for result in recognizer.transcribe_many(paths)] == expected
        assert not processes
        arguments = samples / "harbour.flac", "Gulls wheeled over the quay"
        remote, local = (asr.diagnose_audio(each, *arguments) for each in (recognizer, tiny_exact))
        assert remote.summary == local.summary
        assert remote.utterances[0].margin == pytest.approx(local.utterances[0].margin, abs=1e-3)
