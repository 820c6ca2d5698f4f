"""Make the README's picture of the diagnosis page, from the synthetic English clips in samples/.

Needs the chromium program.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parent.parent
WIDTH, HEIGHT = 1280, 834  # pixels: the page down to the end of its causes
COLOURS = 64  # enough for a page of text, and keeps the file small


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        french = shutil.ignore_patterns("jane-visite.*")
        shutil.copytree(ROOT / "samples", folder / "samples", ignore=french)
        diagnose = ["diagnose", "samples", "--model", "base", "--html", "page.html"]
        subprocess.run([sys.executable, "-m", "asr", *diagnose], cwd=folder, check=True)
        # The sandbox can't start as root, and the only page that is opened is our own.
        browser = ["chromium", "--headless", "--no-sandbox", "--hide-scrollbars"]
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        picture = [f"--window-size={WIDTH},{HEIGHT}", "--screenshot=page.png"]
        page = (folder / "page.html").as_uri()
        subprocess.run([*browser, *offline, *picture, page], cwd=folder, check=True)
        with Image.open(folder / "page.png") as image:
            small = image.quantize(COLOURS, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
        small.save(ROOT / "docs" / "diagnosis.png", optimize=True)


if __name__ == "__main__":
    main()
