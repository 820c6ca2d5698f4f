"""Which files and which part of a folder are read."""

import json

import pytest

from asr.datasets.test_sets import read_test_set
from asr.errors import UsageError
from asr.text.markup import plain_text
from asr.training.config import Data
from asr.training.corpus import read_split
from tests.datasets.files import make, problems

PARTS = {"train": "ab", "dev": "c", "test": "d"}


def layout(kind):
    """A corpus in which each utterance's text is the name of its part."""
    rows = [(part, key) for part, keys in PARTS.items() for key in keys]
    if kind == "pairs":
        files = {f"{part.upper()}/{key}.txt": part for part, key in rows}
        return files | {f"{part.upper()}/{key}.wav": None for part, key in rows}
    files = {f"clips/{key}.wav": None for _, key in rows}
    if kind == "column":
        lines = [f"{key}.wav,{part},{part}\n" for part, key in rows]
        return files | {"all.csv": "path,text,split\n" + "".join(lines)}
    for part, keys in PARTS.items():
        if kind == "tables":
            files[f"{part}.tsv"] = "path\ttext\n" + "".join(f"{k}.wav\t{part}\n" for k in keys)
        else:
            files[f"data/{part}_x/text"] = "".join(f"{key} {part}\n" for key in keys)
            files[f"data/{part}_x/wav.scp"] = "".join(f"{key} clips/{key}.wav\n" for key in keys)
    return files


def texts(utterances):
    return sorted(each.reference for each in utterances)


@pytest.mark.parametrize("kind", ["pairs", "tables", "kaldi", "column"])
def test_the_test_part_is_scored_and_the_train_part_is_trained_on(tmp_path, kind):
    make(tmp_path, layout(kind))
    test_set = read_test_set(tmp_path)
    assert texts(test_set.utterances) == ["test"] and "train" in test_set.notes[0].lower()
    assert texts(read_test_set(tmp_path, split="validation").utterances) == ["dev"]
    assert len(read_test_set(tmp_path, split="all").utterances) == 4
    assert "no part named 'extra'; it has dev" in problems(tmp_path, split="extra").lower()

    split = read_split(Data(train=tmp_path, held_out=tmp_path, language="en"))
    assert (texts(split.training), texts(split.held_out.utterances)) == (["train"] * 2, ["dev"])
    assert "(train" in split.sources[0].lower()
    split = read_split(Data(train=tmp_path, language="en"))
    assert texts(split.training + split.held_out.utterances) == ["train"] * 2


@pytest.mark.parametrize("name", ["", "test-clean", "test-clean/list.csv"])
def test_a_test_part_is_trained_on_only_on_request(tmp_path, name):
    files = {"a.wav": None, "b.wav": None, "list.csv": "path,text\na.wav,x\nb.wav,y"}
    make(tmp_path / "test-clean", files)
    with pytest.raises(UsageError, match="data.split"):
        read_split(Data(train=tmp_path / name, language="en"))
    assert read_split(Data(train=tmp_path / name, language="en", split="test")).training


def test_an4_trains_on_its_train_part(corpus):
    split = read_split(Data(train=corpus / "an4", language="en"))
    assert len(split.training + split.held_out.utterances) == 948
    assert "an4_train.transcription" in split.sources[0]


def test_a_conversation_is_trained_on_in_short_parts(tmp_path):
    stm = (
        "a 1 ann 0 0.4 { hi / hello } (there)\na 1 x 0.4 0.8 ignore_time_segment_in_scoring\n"
        "a 1 ann 0.8 1.4 how are you\na 1 ben 1.2 1.6 fine\n"
    )
    ctm = "a 1 0 0.2 one\na 1 0.3 0.2 two\na 1 1.5 0.2 three\n"
    make(tmp_path, {"a.wav": None, "a.stm": stm, "a.ctm": ctm})
    for name, expected in [
        ("a.stm", [(0, 0.4, " hi there"), (0.8, 1.6, " how are you fine")]),
        ("a.ctm", [(0, 0.5, " one two"), (1.5, 1.7, " three")]),
    ]:
        split = read_split(Data(train=tmp_path / name, language="en"))
        found = split.training + split.held_out.utterances
        parts = [(u.source.start, u.source.end, plain_text(u.reference).split()) for u in found]
        assert sorted(parts) == [(start, end, text.split()) for start, end, text in expected]


PAIR = {"a.wav": None, "a.txt": "pair"}


@pytest.mark.parametrize("folder", ["old/", ""])
def test_a_manifest_does_not_hide_pairs(tmp_path, folder):
    make(tmp_path, PAIR | {f"{folder}b.wav": None, f"{folder}list.csv": "path,text\nb.wav,row"})
    assert "--format" in problems(tmp_path)
    assert texts(read_test_set(tmp_path, format="csv").utterances) == ["row"]
    make(tmp_path, {f"{folder}b.txt": "pair"})
    assert texts(read_test_set(tmp_path, format="pairs").utterances) == ["pair"] * 2


def test_what_is_in_no_part_is_not_dropped(tmp_path):
    make(tmp_path, PAIR | {"test/b.wav": None, "test/b.txt": "test"})
    assert "--split" in problems(tmp_path)


def test_one_recordings_name_does_not_hide_the_others(tmp_path):
    files = {f"{name}.stm": f"{name} 1 ann 0 1 hi" for name in ("test-call", "visit")}
    assert "--split" in problems(make(tmp_path, files))


def test_a_word_in_a_name_is_no_part(tmp_path):
    files = {"train.wav": None, "train.txt": "x", "testimony/b.wav": None, "testimony/b.txt": "y"}
    assert texts(read_test_set(make(tmp_path, files)).utterances) == ["x", "y"]


def test_the_outermost_name_decides(tmp_path):
    for folder in ("test/train-station", "train/test-drive"):
        make(tmp_path / "asr-eval" / folder, {"a.wav": None, "a.txt": folder})
    assert texts(read_test_set(tmp_path).utterances) == ["test/train-station"]


def test_score_takes_the_split_and_the_format(run):
    files = {"r/dev/a.txt": "x y", "r/test/b.txt": "z", "h/dev/a.txt": "x w", "h/test/b.txt": "z"}
    for flags, wer in [("", 0), ("--split dev", 1 / 2), ("--split all", 1 / 3)]:
        result = run(f"score r h {flags} --normalizer none --json -", files)
        assert (result.exit_code, json.loads(result.stdout)["wer"]) == (0, wer)
    assert json.loads(run("score r h/dev --split dev --json -").stdout)["wer"] == 1 / 2
    files = {"r.txt": "ann good day", "h.txt": "ann good way"}
    assert json.loads(run("score r.txt h.txt --format ids --json -", files).stdout)["wer"] == 1 / 2
