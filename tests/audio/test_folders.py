import os

import pytest

from asr.audio.folders import find_recordings


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def names(paths, folder):
    return [path.relative_to(folder).as_posix() for path in paths]


def test_every_file_that_may_be_audio_is_listed(tmp_path):
    make(tmp_path, "memo.3ga", "a/B.WAV", "a/B.txt", "REC001", "call.xyz", "._memo.3ga")
    make(tmp_path, ".secret.mp3", ".old/a.wav", ".git/config", ".DS_Store", "__MACOSX/a.wav")
    listing = find_recordings(tmp_path)
    assert names(listing.recordings, tmp_path) == ["a/B.WAV", "memo.3ga"]
    assert names(listing.unknown, tmp_path) == ["REC001", "call.xyz"]
    assert names(listing.hidden, tmp_path) == [".old", ".secret.mp3"]


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_linked_folders_are_walked_once_and_never_upwards(tmp_path):
    make(tmp_path, "in/real/a.wav", "elsewhere/b.wav", "outside.wav")
    links = {"alias": "real", "linked": "../elsewhere", "real/loop": "..", "up": "..", "me": "me"}
    for name, target in links.items():
        (tmp_path / "in" / name).symlink_to(target)
    found = find_recordings(tmp_path / "in").recordings
    assert names(found, tmp_path / "in") == ["linked/b.wav", "real/a.wav"]


def test_a_folder_that_cannot_be_listed_is_named(tmp_path, monkeypatch):
    make(tmp_path, "a.wav", "locked/b.wav")
    scandir = os.scandir

    def refuse(path):
        if path.name == "locked":
            raise PermissionError
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refuse)
        listing = find_recordings(tmp_path)
    assert names(listing.recordings + listing.unreadable, tmp_path) == ["a.wav", "locked"]
