import json

import pytest

from asr.datasets.test_sets import read_test_set
from asr.errors import AsrError, UsageError
from asr.files import read_text
from tests.datasets.files import make, problems


def rows(test_set):
    return [(each.id, each.source.audio.name, each.reference) for each in test_set.utterances]


AUDIO = {"a.wav": None, "b.wav": None}


def test_pairs(tmp_path):
    files = {"ep.1.WAV": None, "ep.1.txt": "one\r\ntwo\n", "x/b.wav": None, "x/b.txt": ""}
    extras = {"README.txt": "hello", "._ep.1.WAV": "junk", "ep.1.tsv": "start\tend\ttext\n"}
    test_set = read_test_set(make(tmp_path, files | extras))
    assert rows(test_set) == [("ep.1", "ep.1.WAV", "one two"), ("x/b", "b.wav", "")]
    assert test_set.hours == pytest.approx(4 / 3600)
    message = problems(make(tmp_path, {"c.wav": None, "d.txt": "lost"}))
    assert "c.wav: no reference" in message and "d.txt: no recording" in message


def test_a_whole_librispeech_is_scored_on_its_test_parts(tmp_path):
    for part, reader in [("test-clean", 1), ("test-other", 2), ("train-clean", 3)]:
        files = {f"{reader}-7.trans.txt": f"{reader}-7-0 HI THERE\n", f"{reader}-7-0.flac": None}
        make(tmp_path / part / str(reader) / "7", files)
    test_set = read_test_set(tmp_path)
    assert rows(test_set) == [(f"{n}-7-0", f"{n}-7-0.flac", "HI THERE") for n in (1, 2)]
    assert [each.speaker for each in test_set.utterances] == ["1", "2"]
    assert "(test-clean, test-other)" in test_set.describe() and "train-clean" in test_set.notes[0]
    assert "first 1 of 2" in read_test_set(tmp_path, limit=1).describe()


@pytest.mark.parametrize("name", ["", "data/test", "data/test/wav.scp", "data/test/text"])
def test_kaldi(tmp_path, name):
    files = {
        "audio/a b.wav": None,
        "audio/c.flac": None,
        "data/test/wav.scp": "r1\taudio/a b.wav\nr2 flac -c -d -s audio/c.flac |\n",
        "data/test/segments": "u1 r1 0 0.5\nu2 r1 0.5 -1\nu3 r2 0.25 1\n",
        "data/test/text": "u1\thello there\nu2\nu3 bye\n",
        "data/test/utt2spk": "u1 ann\nu2 ann\nu3 bob\n",
    }
    test_set = read_test_set(make(tmp_path, files) / name)
    assert rows(test_set) == [
        ("u1", "a b.wav", "hello there"),
        ("u2", "a b.wav", ""),
        ("u3", "c.flac", "bye"),
    ]
    cuts = [(u.source.start, u.source.end, u.duration, u.speaker) for u in test_set.utterances]
    assert cuts == [(0, 0.5, 0.5, "ann"), (0.5, None, 1.5, "ann"), (0.25, 1, 0.75, "bob")]


def test_every_problem_is_named_whatever_the_limit_and_nothing_is_run(tmp_path):
    listing = f"a a.wav\nb touch {tmp_path}/ran |\nc file://a.wav\nd gone.wav\nf a.wav\n"
    make(tmp_path, AUDIO | {"wav.scp": listing, "text": "a x\nb x\nc x\nd x\na y\ne x\n"})
    message = problems(tmp_path, limit=1)
    for expected in [
        "never run",
        "wav.scp:3: 'file://a.wav' is a URL",
        "wav.scp:4: 'gone.wav' is not there",
        "wav.scp:5: 'f' has no line",
        "text:5: duplicate id 'a'",
        "text:6: 'e' is not in wav.scp",
    ]:
        assert expected in message
    assert not (tmp_path / "ran").exists()


def test_nemo(tmp_path):
    lines = [
        {"audio_filepath": "a.wav", "text": "one\u2028more", "offset": 0, "duration": 1},
        {"audio_filepath": "a.wav", "text": "two", "offset": 1.5, "duration": 0.5},
        {"audio_filepath": str(tmp_path / "b.wav"), "text": ""},
    ]
    manifest = "\n".join(json.dumps(line, ensure_ascii=False) for line in lines)
    test_set = read_test_set(make(tmp_path, AUDIO | {"manifest.json": manifest}))
    assert test_set.format == "NeMo"
    cuts = [(each.id, each.source.start, each.source.end) for each in test_set.utterances]
    assert cuts == [("a@0", 0, 1), ("a@1.5", 1.5, 2), ("b", 0, None)]
    bad = '\n{"audio_filepath"\n{"audio_filepath": "b.wav", "text": null}\n{"text": "x"}'
    message = problems(make(tmp_path, {"manifest.json": manifest + bad}))
    assert all(part in message for part in [":4: not valid", ":5: the value of", ":6: no audio"])


def test_common_voice_keeps_rows_with_open_quotes(tmp_path):
    header = "client_id\tpath\tsentence\tage\tlocale\n"
    table = header + 's1\ta.mp3\t"Open\t\tde\ns2\tb.mp3\tshut" it\t\tzh-CN\n'
    files = {"clips/a.mp3": None, "clips/b.mp3": None, "test.tsv": table, "train.tsv": header}
    test_set = read_test_set(make(tmp_path, files))
    assert rows(test_set) == [("a", "a.mp3", '"Open'), ("b", "b.mp3", 'shut" it')]
    assert [each.source.language for each in test_set.utterances] == ["de", "zh-CN"]


def test_sphinx(tmp_path):
    files = {
        "etc/x_test.transcription": "<s> YES </s> (u1)\n",
        "etc/x_test.fileids": "part/ann/u1\n",
        "etc/x_train.transcription": "NO (u2)\n",
        "wav/part/ann/u1.sph": None,
    }
    test_set = read_test_set(make(tmp_path, files))
    assert rows(test_set) == [("u1", "u1.sph", "YES")]
    assert test_set.utterances[0].speaker == "ann"


CLEAN = 'file_name,text\na.wav,"Café, ""ok"""\nb.wav,NA\n'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-16"),
        'sep=;\nOur audio;\n;\n File Name ;TEXT;\na.wav;"Café, ""ok""";\n;;\nb.wav;NA;\n',
        'sentence\tpath\nCafé, "ok"\t.\\a.wav\nNA\tb.wav\n',
        'audio, transcription\na.wav, "Café, ""ok"""\naudio, transcription\nb.wav, NA',
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, content):
    test_set = read_test_set(make(tmp_path, AUDIO | {"metadata.csv": content}))
    assert rows(test_set) == [("a", "a.wav", 'Café, "ok"'), ("b", "b.wav", "NA")]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("path,text\na.wav,well, yes\n", "set.csv:2: 3 cells where the header has 2"),
        ("path,text\na.wav\n", "set.csv:2: 1 cells"),
        ('path,text\na.wav,"open\nb.wav,shut"\n', "set.csv:2: a quote is not closed"),
        ('path,text\na.wav,x\nb.wav,"open\n', "set.csv:3: a quote is not closed"),
        ("path,text\na.wav,x\na.wav,y\n", "set.csv:3: duplicate id 'a'"),
        ("path,text,start,end\na.wav,x,2,1\n", "set.csv:2: 'a.wav' can't be cut so"),
        ("path,text,start\na.wav,x,soon\n", "set.csv:2: 'soon' is not a time"),
        ("path,text,sentence\na.wav,x,y\n", "choose one with --text-column"),
        ("a.wav,hello\n", "no header row"),
        ("path,text\n", "no utterances"),
        ("path,text\na.wav,café\n".encode("cp1252"), "set.csv:2: not UTF-8"),
    ],
)
def test_bad_tables_name_the_line_and_the_cause(tmp_path, content, expected):
    assert expected in problems(make(tmp_path, AUDIO | {"set.csv": content}) / "set.csv")


def test_columns_by_name_and_translations(tmp_path):
    table = "clip,who,sentence,translation,translation_2\na.wav,ann,Hallo,Hello,Hi\n"
    make(tmp_path, AUDIO | {"set.csv": table})
    [spoken] = read_test_set(tmp_path, audio_column="Clip", speaker_column="who").utterances
    assert (spoken.reference, spoken.speaker, spoken.further_references) == ("Hallo", "ann", ())
    [english] = read_test_set(tmp_path, audio_column="clip", task="translate").utterances
    assert (english.reference, english.further_references) == ("Hello", ("Hi",))
    with pytest.raises(UsageError, match="no column 'words'; there are clip, who"):
        read_test_set(tmp_path, audio_column="clip", text_columns=["words"])


def test_a_folder_of_different_sets_is_refused(tmp_path):
    make(tmp_path, {"x/set.csv": CLEAN, "y/1-1.trans.txt": "1-1-0 HI"})
    assert "several formats" in problems(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_text_in_any_unicode_encoding(tmp_path, encoding):
    make(tmp_path, {"a.txt": "a é 語\r\nb".encode(encoding)})
    assert read_text(tmp_path / "a.txt") == "a é 語\nb"


@pytest.mark.parametrize(
    ("name", "format", "count"),
    [
        ("librispeech", "LibriSpeech", 407),
        ("common-voice", "Common Voice", 280),
        ("speechocean762", "Kaldi", 80),
        ("an4", "Sphinx", 130),
        ("long-form", "pairs", 2),
        ("non-speech", "pairs", 18),
    ],
)
def test_real_corpora(corpus, name, format, count):
    test_set = read_test_set(corpus / name, limit=2)
    assert (test_set.format, test_set.total) == (format, count)
    assert test_set.hours > 0


def test_a_set_that_cannot_be_reached_is_not_called_missing(tmp_path):
    loop = tmp_path / "loop"
    loop.symlink_to(loop)  # unlike a closed folder, this stops root too
    with pytest.raises(AsrError, match="symbolic links"):
        read_test_set(loop / "set")
