"""Run the manual's examples again, and paste their output in place. Give pages, or it does all.

An example is a `console` block, in which each command begins with `$ `. A page's commands run in
one temporary folder that has samples/, and what they print on standard output is pasted.

A line `<!-- show: PATTERN -->` before a block shortens the output of its last command to the lines
from the first match to the end of that paragraph. If nothing matches, the example no longer shows
what the text around it says, so the page is left as it is and the script fails.

The tutorial needs the ffmpeg program, and downloads the default model.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = re.compile(
    r"^(?P<opening>(?:<!-- show: (?P<pattern>[^\n]*) -->\n)?```console\n)(?P<body>.*?)^```$",
    re.MULTILINE | re.DOTALL,
)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)", re.MULTILINE)  # a backslash continues the line


class StaleExample(Exception):
    pass


def output_of(command: str, folder: Path) -> str:
    script = f'asr() {{ {shlex.quote(sys.executable)} -m asr "$@"; }}\n{command}'
    environment = os.environ | {"COLUMNS": "110", "PYTHONPATH": str(ROOT)}
    result = subprocess.run(
        ["bash", "-c", script], cwd=folder, env=environment, capture_output=True, encoding="utf-8"
    )
    if result.returncode:
        raise StaleExample(f"{command}\nfailed:\n{result.stdout}{result.stderr}")
    return "".join(f"{line.rstrip()}\n" for line in result.stdout.rstrip().splitlines())


def excerpt(output: str, pattern: str) -> str:
    match = re.search(rf"^.*(?:{pattern}).*\n(?:.+\n)*", output, re.MULTILINE)
    if match is None:
        raise StaleExample(f"nothing matches {pattern!r} in:\n{output}")
    return match[0]


def rerun(example: re.Match[str], folder: Path) -> str:
    commands = COMMAND.findall(example["body"])
    outputs = [output_of(command, folder) for command in commands]
    if example["pattern"]:
        outputs[-1] = excerpt(outputs[-1], example["pattern"])
    body = "".join(f"$ {each}\n{output}" for each, output in zip(commands, outputs, strict=True))
    return f"{example['opening']}{body}```"


def paste(page: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "samples").symlink_to(ROOT / "samples")
        text = EXAMPLE.sub(partial(rerun, folder=Path(folder)), page.read_text("utf-8"))
    page.write_text(text, "utf-8")


def main() -> None:
    failed = False
    for page in map(Path, sys.argv[1:] or [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]):
        try:
            paste(page)
        except StaleExample as error:
            print(f"{page}: {error}", file=sys.stderr)
            failed = True
    sys.exit(failed)


if __name__ == "__main__":
    main()
