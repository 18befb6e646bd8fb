"""A real browser, offline, for pages on disk."""

import shutil
from contextlib import contextmanager

import pytest

_OFFLINE = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-pings",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)

# Paints an element's backgrounds and then its colour on a canvas, which resolves any notation.
_LOWEST_CONTRAST = """() => {
  const pen = document.createElement('canvas').getContext('2d', {willReadFrequently: true});
  const paint = colour => {
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(v => v / 255)
      .map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const ratios = [];
  for (const element of document.body.querySelectorAll(':not(style, title)')) {
    if (![...element.childNodes].some(n => n.nodeType === 3 && n.data.trim())) continue;
    const layers = [];
    for (let e = element; e; e = e.parentElement) layers.push(getComputedStyle(e).backgroundColor);
    const back = ['white', ...layers.reverse()].map(paint).pop();
    const style = getComputedStyle(element);
    const front = paint(element instanceof SVGElement ? style.fill : style.color);
    ratios.push(Math.max(front / back, back / front));
  }
  return ratios.length ? Math.min(...ratios) : 0;
}"""


@contextmanager
def chromium():
    """Yields a headless browser, or skips the test. Starting is slow: use a module's fixture."""
    api = pytest.importorskip("playwright.sync_api")
    if (program := shutil.which("chromium")) is None:
        pytest.skip("Chromium is not installed")
    with api.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=_OFFLINE)
        yield browser
        browser.close()


@contextmanager
def opened(browser, path, scheme="light", width=1100, height=700):
    """Yields a Playwright page. Fails if it asks for anything but `path`, or logs anything."""
    address, events = path.resolve().as_uri(), []
    viewport = {"width": width, "height": height}
    with browser.new_context(color_scheme=scheme, offline=True, viewport=viewport) as context:
        page = context.new_page()
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(error.message))
        page.goto(address)
        yield page
    assert events == [address], events


def lowest_contrast(page):
    """The worst WCAG ratio of any text to its background. 4.5 is the usual floor."""
    return page.evaluate(_LOWEST_CONTRAST)
