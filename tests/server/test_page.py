"""The page at `/`, in Chromium."""

from base64 import b64encode

from tests.reports.browsers import Page, eventually, launch
from tests.server.servers import sample, serving
from tests.signals import errors, said

DROP = """(data, name) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def test_a_dropped_file_opens_for_review_with_its_audio(tiny, tmp_path):
    with serving(tiny, api_key="sesame") as server, launch("chromium", tmp_path) as driver:
        page = Page(driver, tmp_path)
        driver.get(server.url)
        page.fill("#key", "wrong")
        page.run(DROP, b64encode(sample("weather")).decode(), "<b>day one.flac")
        page.expect("#problem", ["That API key is wrong."])
        page.fill("#key", "sesame")
        page.click("#again")
        page.expect("h1", ["Review <b>day one.flac"])
        assert errors(said("weather"), eventually(lambda: page.texts("#text")[0])) <= 1
        assert eventually(lambda: page.run("() => document.querySelector('audio').duration")) > 3
        page.click("#save button", "SRT")
        assert "-->" in eventually(lambda: "".join(f.read_text() for f in tmp_path.glob("*.srt")))
        assert page.run("() => problems") == []
