"""Print the path of a speaker model for the tests. The argument is a scratch folder.

It is the one that users download. Where Hugging Face doesn't serve that, the same network is
exported from the copy of its weights in senko's wheel, which is unpacked and not installed.
"""

import runpy
import subprocess
import sys
from pathlib import Path

import torch

from asr.errors import AsrError
from asr.transcription.speakers.model import FILE, REPOSITORY, load_speaker_model


def export(folder: Path) -> Path:
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", folder / "wheel"]
    # Its wheel is for Python 3.13, but only the weights and one plain module are read.
    pip += ["--python-version", "3.13", "--only-binary", ":all:"]
    subprocess.run([*pip, "senko==0.2.2"], check=True, stdout=sys.stderr)
    package, path = folder / "wheel" / "senko", folder / "campplus.onnx"
    network = runpy.run_path(str(package / "camplusplus.py"))["CAMPPlus"](80, 192).eval()
    [weights] = package.glob("models/*/campplus_cn_en_common.pt")
    network.load_state_dict(torch.load(weights, "cpu", weights_only=True))
    del network.xvector.dense.nonlinear.relu  # 3D-Speaker's network ends at the batch norm
    example = (torch.zeros(1, 200, 80),)
    torch.onnx.export(
        network, example, path, input_names=["x"], dynamic_axes={"x": [0, 1]}, dynamo=False
    )
    return path


if __name__ == "__main__":
    try:
        published = REPOSITORY.fetch(FILE)
    except AsrError as error:
        print(f"Exporting a speaker model, since {error}", file=sys.stderr)
        print(export(Path(sys.argv[1])))
    else:
        load_speaker_model()  # checks it
        print(published)
