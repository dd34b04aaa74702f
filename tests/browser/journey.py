"""An operator's first visit, in headless Chromium. Usage: journey.py URL, of a server with no data."""

import re
import shutil
import sys

from playwright.sync_api import Page, expect, sync_playwright

URL = sys.argv[1]
HOSTILE = "</select></svg><img src=x onerror=alert(1)><script>alert(2)</script>'\"&amp;"
DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def fleet(hours: range) -> str:
    name = '"' + HOSTILE.replace('"', '""') + '"'
    rows = (
        f"{1704067200 + 3600 * hour},{series},{hour % 24}\n" for hour in hours for series in (name, "web")
    )
    return f"timestamp,series,<b>load</b>\n{''.join(rows)}<i>noon</i>,web,1\n"


def check(page: Page) -> None:
    """No name has become an element, and a phone need not scroll sideways."""
    expect(page.locator("main :is(img, script, i), main b:not(.reading b)")).to_have_count(0)
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360, page.url
    page.set_viewport_size({"width": 1280, "height": 800})


def upload(page: Page) -> None:
    page.goto(URL)
    expect(page.get_by_text("Drop files here")).to_be_visible()
    page.evaluate(DROP, ["<my> fleet.csv", fleet(range(240))])
    page.keyboard.press("Enter")
    page.wait_for_url("**/ui/traces/my-fleet")
    expect(page.locator("dl").first).to_contain_text("Records480Rejected1")
    expect(page.get_by_role("cell", name="<i>noon</i>")).to_be_visible()
    expect(page.locator("figcaption")).to_contain_text(f"<b>load</b> of {HOSTILE}")
    check(page)


def train(page: Page) -> None:
    form = page.locator("form", has=page.get_by_role("button", name="Train"))
    form.get_by_text("More options").click()
    form.locator("[name=method]").select_option("seasonal-naive")
    form.locator("[name=horizon]").fill("6")
    form.locator("[name=compare]").fill("sma, ar")
    form.get_by_role("button").click()
    page.wait_for_url(re.compile("/ui/(jobs|models)/"))
    page.get_by_role("link", name="Open the model").or_(page.locator(".plot")).first.wait_for()
    if "/jobs/" in page.url:
        page.get_by_role("link", name="Open the model").click()
    page.wait_for_url("**/ui/models/my-fleet")
    expect(page.get_by_role("cell", name="sma", exact=True)).to_be_visible()


def read_forecast(page: Page) -> None:
    plot = page.locator(".plot").first
    expect(plot.locator(".large svg")).to_be_visible()
    expect(plot.locator(".large polygon")).to_have_count(2)
    page.get_by_role("button", name="Show").focus()
    for key in ("Tab", "End", "ArrowLeft"):
        page.keyboard.press(key)
    expect(plot.get_by_role("status")).to_contain_text(re.compile("2024-01-11 04:00 UTC.*Forecast4$"))
    check(page)


def override(page: Page) -> None:
    page.get_by_role("link", name="Scalers").click()
    page.locator("[name=name]").fill("web")
    page.locator("[name=series]").fill(HOSTILE)
    page.get_by_role("button", name="Save").click()
    page.wait_for_url("**/ui/scalers/web")
    expect(page.locator("dl").first).to_contain_text("no value")
    page.locator("[name=value]").fill("40")
    page.locator("[name=reason]").fill(HOSTILE)
    page.get_by_role("button", name="Override").click()
    expect(page.locator("dl").first).to_contain_text("Value40Reasonoverride")
    expect(page.locator(".hint").first).to_contain_text(HOSTILE)
    expect(page.locator("[name=series]")).to_have_value(HOSTILE)
    check(page)


def watch(page: Page) -> None:
    """A page shows a change made elsewhere, without being loaded again."""
    page.clock.install()
    page.get_by_role("link", name="Jobs").click()
    page.get_by_role("link", name="1", exact=True).focus()
    expect(page.request.post(f"{URL}/traces/my-fleet/analyses", data={"method": "profile"})).to_be_ok()
    page.wait_for_load_state()
    page.clock.run_for(15_000)
    expect(page.get_by_role("cell", name="analysis")).to_be_visible()
    expect(page.get_by_role("link", name="1", exact=True)).to_be_focused()
    for part in ("Analyses", "Traces", "Models", "Scalers", "SLA", "Overview"):
        page.get_by_role("navigation", name="Main").get_by_role("link", name=part).click()
        expect(page.get_by_role("heading", level=1)).to_contain_text(part)
        check(page)


def be_refused(page: Page) -> None:
    page.goto(f"{URL}/ui/traces")
    page.evaluate(DROP, ["my-fleet.csv", fleet(range(3))])
    page.get_by_role("button", name="Upload").click()
    expect(page.locator("form .problem")).to_contain_text('A trace named "my-fleet" exists')


with sync_playwright() as playwright:
    chromium = shutil.which("chromium") or sys.exit("Chromium should be installed: `make test` does that")
    browser = playwright.chromium.launch(executable_path=chromium, args=["--no-proxy-server"])
    page = browser.new_page()
    expect.set_options(timeout=30_000)
    faults: list[str] = []
    page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith(URL) or faults.append(request.url))
    for step in (upload, train, read_forecast, override, watch):
        step(page)
    assert not faults, faults
    # The browser itself logs a refused request, which shows that the console is being heard.
    be_refused(page)
    assert len(faults) == 1 and "409" in faults[0], faults
