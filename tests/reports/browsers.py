"""The system's Chromium and Firefox, driven by Selenium, with no way to reach the network."""

import shutil
import time

import pytest

# Runs before each page's own script. The page's policy forbids every request, and reports a try.
WATCH = """() => {
  window.problems = [];
  addEventListener("error", (event) => problems.push(event.message));
  addEventListener("unhandledrejection", (event) => problems.push(String(event.reason)));
  addEventListener("securitypolicyviolation", (event) => problems.push(event.blockedURI));
}"""
CHROMIUM_FLAGS = [
    *("--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--mute-audio"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--no-first-run", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
FIREFOX_SETTINGS = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "app.normandy.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "media.volume_scale": "0.0",
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
}


def _program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(
        f"{names[0]} isn't on PATH"
    )


def launch(name, downloads):
    """Both programs are named, so Selenium doesn't look for any to download."""
    webdriver = pytest.importorskip("selenium.webdriver")
    if name == "chromium":
        options = webdriver.ChromeOptions()
        options.binary_location = _program("chromium")
        service = webdriver.ChromeService(_program("chromedriver"))
        for flag in CHROMIUM_FLAGS:
            options.add_argument(flag)
        settings = {
            "download.default_directory": str(downloads),
            "profile.default_content_setting_values.automatic_downloads": 1,
        }
        options.add_experimental_option("prefs", settings)
    else:
        options = webdriver.FirefoxOptions()
        options.binary_location = _program("firefox-esr", "firefox")
        service = webdriver.FirefoxService(_program("geckodriver"))
        options.add_argument("--headless")
        for setting in (FIREFOX_SETTINGS | {"browser.download.dir": str(downloads)}).items():
            options.set_preference(*setting)
    options.enable_bidi = True
    driver = (webdriver.Chrome if name == "chromium" else webdriver.Firefox)(options, service)
    driver.script.pin(WATCH)
    return driver


def eventually(read, expected=..., seconds=30):
    """Wait until `read()` equals `expected`, or else is true, and return it."""
    deadline = time.monotonic() + seconds
    while not ((value := read()) if expected is ... else (value := read()) == expected):
        assert time.monotonic() < deadline, f"got {value!r}, not {expected!r}"
        time.sleep(0.03)
    return value


class Page:
    """Elements are named by a CSS selector, and by a part of their text where that is given."""

    def __init__(self, driver, downloads):
        self.driver, self._downloads = driver, downloads

    def open(self, path):
        self.driver.get(path.as_uri())
        return self

    def resize(self, width, height=900):
        size = {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(self.driver.current_window_handle, size)

    def run(self, function, *arguments):
        return self.driver.execute_script(f"return ({function})(...arguments)", *arguments)

    def find(self, selector, text=""):
        script = """(selector, text) =>
          [...document.querySelectorAll(selector)].find((e) => e.textContent.includes(text))"""
        return eventually(lambda: self.run(script, selector, text))

    def texts(self, selector):
        script = "(selector) => [...document.querySelectorAll(selector)].map((e) => e.textContent)"
        return [" ".join(text.split()) for text in self.run(script, selector)]

    def expect(self, selector, texts):
        eventually(lambda: self.texts(selector), texts)

    def click(self, selector, text=""):
        element = self.find(selector, text)
        self.run("(e) => e.scrollIntoView({ block: 'center' })", element)
        element.click()

    def press(self, *keys):
        self.driver.switch_to.active_element.send_keys(*keys)

    def fill(self, selector, text):
        self.run("(e) => (e.focus(), e.select())", self.find(selector))
        self.press(text)

    def width(self):
        """Pixels up to the right edge of the furthest thing that isn't in a sideways scroller."""
        return self.run("""() => Math.max(document.documentElement.scrollWidth,
          ...[...document.querySelectorAll("body *:not(.wide *)")]
            .map((e) => Math.floor(e.getBoundingClientRect().right)))""")

    def download(self, selector, name):
        """Click, and return the path of the file that the browser saves."""
        path = self._downloads / name
        path.unlink(missing_ok=True)
        self.click(selector)
        eventually(lambda: path.exists() and path.stat().st_size)
        return path
