import pytest
from click.testing import CliRunner

import asr
from asr.cli.main import cli
from tests.datasets.files import make


@pytest.fixture
def score(tmp_path):
    """Write files, and score the second against the first."""

    def run(files, **options):
        make(tmp_path, files)
        names = list(dict.fromkeys(name.split("/")[0] for name in files))
        return asr.score(tmp_path / names[0], tmp_path / names[1], **options)

    return run


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(command, files=()):
        make(tmp_path, dict(files))
        return CliRunner().invoke(cli, command.split(), catch_exceptions=False)

    return invoke
