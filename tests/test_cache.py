import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from safetensors.torch import save_file

from asr.cache import cached_tensors, content_key, remove_expired
from asr.tensor_files import write_tensors


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ASR_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def matrix(seed=0):
    generator = torch.Generator().manual_seed(seed)
    levels = torch.randint(1, 128, (64, 256), dtype=torch.int8, generator=generator)
    return {"levels": levels, "scales": torch.rand(64, generator=generator).bfloat16()}


def same(found, expected):
    return found.keys() == expected.keys() and all(
        found[key].dtype == each.dtype and found[key].equal(each) for key, each in expected.items()
    )


def unexpected():
    raise AssertionError("computed again")


def age(path, days):
    os.utime(path, (time.time() - days * 24 * 3600,) * 2)


def test_any_damage_is_noticed_and_repaired(folder):
    cached_tensors("model/layer", matrix)
    (path,) = folder.rglob("*.safetensors")
    good, generator = path.read_bytes(), random.Random(0)
    header = 8 + int.from_bytes(good[:8], "little")
    damaged = [b"", good[:-1], bytes(len(good)), good[:4096] + bytes(4096) + good[8192:]]
    damaged += [good.replace(b'"I8"', b'"U8"'), good.replace(b"[64,256]", b"[256,64]")]
    for place in (*range(header), *generator.sample(range(header, len(good)), 50)):
        changed = good[place] ^ (1 << generator.randrange(8))
        damaged.append(good[:place] + bytes([changed]) + good[place + 1 :])
    for data in damaged:
        path.write_bytes(data)
        assert same(cached_tensors("model/layer", matrix), matrix())
        assert same(cached_tensors("model/layer", unexpected), matrix())


def test_a_file_without_a_checksum_or_of_another_layer_is_not_used(folder):
    cached_tensors("other", lambda: matrix(1))
    (folder / "tensors/other.safetensors").rename(folder / "tensors/moved.safetensors")
    save_file(matrix(1), folder / "tensors/unchecked.safetensors")
    for name in ("moved", "unchecked"):
        assert same(cached_tensors(name, matrix), matrix())


def test_threads_share_the_cache():
    def load(index):
        seed = index % 4
        return same(cached_tensors(f"model/{seed}", lambda: matrix(seed)), matrix(seed))

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(load, range(64)))


def test_a_cache_that_cannot_be_written_costs_only_time(folder):
    folder.write_text("a file in the folder's place")
    assert same(cached_tensors("layer", matrix), matrix())
    assert content_key([folder]) == content_key([folder])


def test_a_damaged_record_of_a_key_is_not_used(folder, tmp_path):
    (weights := tmp_path / "weights").write_bytes(b"weights")
    key = content_key([weights])
    (record,) = (folder / "tensors/keys").iterdir()
    for data in (
        b"",
        bytes(33),
        b"\xff" * 33,
        record.read_bytes().replace(key.encode(), b"0" * 16),
    ):
        record.write_bytes(data)
        assert content_key([weights]) == key


def test_old_files_expire_on_first_use_of_the_cache(folder):
    days = {
        "tensors/int8-1-old/layer.safetensors": 31,
        "tensors/int8-1-new/layer.safetensors": 29,
        "tensors/int8-1-new/.killed.part": 2,
        "tensors/int8-1-new/.tmpKILLED": 2,
        "tensors/int8-1-new/.writing.part": 0.1,
        "journals/old.sqlite": 31,
        "journals/old.sqlite-journal": 31,
        "journals/new.sqlite": 29,
        "notes.txt": 400,
    }
    for name, old in days.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
        age(folder / name, old)
    cached_tensors("layer", matrix)
    assert [name for name in days if (folder / name).exists()] == [
        "tensors/int8-1-new/layer.safetensors",
        "tensors/int8-1-new/.writing.part",
        "journals/new.sqlite",
        "notes.txt",
    ]
    assert not (folder / "tensors/int8-1-old").exists()


def test_use_keeps_a_file_from_expiring(folder):
    for name in ("used", "unused"):
        cached_tensors(name, matrix)
        age(folder / f"tensors/{name}.safetensors", 40)
    cached_tensors("used", unexpected)
    remove_expired(folder)
    assert [path.stem for path in (folder / "tensors").iterdir()] == ["used"]


@pytest.mark.skipif(os.name != "posix", reason="no umask")
@pytest.mark.parametrize("umask", [0o022, 0o002, 0o077])
def test_weights_follow_the_umask(tmp_path, umask):
    before = os.umask(umask)
    try:
        write_tensors(tmp_path / "model.safetensors", matrix(), {})
    finally:
        os.umask(before)
    assert (tmp_path / "model.safetensors").stat().st_mode & 0o777 == 0o666 & ~umask
