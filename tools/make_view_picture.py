"""Makes the README's picture: python tools/make_view_picture.py GPT2 BERT docs/view.png"""

import io
import shutil
import sys

from PIL import Image
from playwright.sync_api import sync_playwright

import tokmill

TEXT = "Tokenizers cut 1234567 🦩"


def main(gpt2: str, bert: str, output: str) -> None:
    html = tokmill.view(TEXT, {"gpt2": gpt2, "bert-base-uncased": bert}).to_html()
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(
            viewport={"width": 820, "height": 200}, device_scale_factor=2, offline=True
        )
        page.set_content(html)
        page.locator(".tm-shared").first.hover()
        picture = Image.open(io.BytesIO(page.screenshot()))
    picture.convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(output, optimize=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
