"""The web page, in headless Chromium. With SCREENSHOTS=DIR, it also saves pictures there."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Locator, Page, Route, expect, sync_playwright

from served.conftest import NOSY, Server

# With these, Chromium reaches for no other host.
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
KEY = "<img/src=x/onerror=alert(1)>"
FILE_NAME = '<b onclick="alert(2)">&amp;.txt'
LOG_LINE = "</pre><script>alert(3)</script>"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    path = shutil.which("chromium")
    assert path, "there is no chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def page(browser: Browser, server: Server) -> Iterator[Page]:
    """The page, which must run no tenant's script, break no policy and ask no other host."""
    wrong: list[str] = []
    with browser.new_context(viewport={"width": 1000, "height": 640}, locale="en-GB") as context:
        page = context.new_page()
        page.on("pageerror", lambda error: wrong.append(str(error)))
        page.on("console", lambda it: None if "status of 4" in it.text else wrong.append(it.text))
        page.on("request", lambda it: None if server.url in it.url else wrong.append(it.url))
        page.on("dialog", lambda it: it.accept() if it.type == "confirm" else wrong.append(it.type))
        page.goto(server.url)
        yield page
    assert wrong == []


def shoot(page: Page, name: str, whole: bool = True) -> None:
    if directory := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(directory, f"{name}.png"), full_page=whole)


def button(page: Page, name: str) -> Locator:
    return page.get_by_role("button", name=name, exact=True)


def go(page: Page, section: str) -> None:
    # The old view stays until the new one has loaded, and may have the same title.
    old = page.get_by_role("heading", level=1).element_handle()
    page.get_by_role("navigation").get_by_role("link", name=section).click()
    old.wait_for_element_state("hidden")
    expect(page.get_by_role("heading", level=1)).to_have_text(re.compile(f"^{section}"))


def sign_in(page: Page, token: str) -> None:
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Run a job")).to_be_focused()


def upload(page: Page, name: str, content: str | bytes) -> None:
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload").press("Enter")
    buffer = content.encode() if isinstance(content, str) else content
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": buffer})


def choose(page: Page, job: str, name: str, content: str | bytes) -> None:
    """Fills in the form for a job on a new file."""
    go(page, "Run")
    upload(page, name, content)
    expect(page.get_by_role("checkbox", name=name).first).to_be_checked()
    page.get_by_label("Job", exact=True).select_option(label=job)


def run(page: Page, state: str = "succeeded") -> None:
    button(page, "Run").press("Enter")
    expect(page.locator("h1 .state")).to_have_text(state)


def cells(page: Page) -> Locator:
    return page.locator(".result td")


def test_from_signing_in_to_the_chart_with_markup_everywhere(page: Page, server: Server) -> None:
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("The server does not know this token.")
    shoot(page, "sign-in")
    sign_in(page, server.add_tenant())

    go(page, "Plugins")
    upload(page, "<i>nosy.wasm", NOSY.read_bytes())
    expect(page.get_by_role("link", name="<i>nosy.wasm")).to_be_visible()
    shoot(page, "plugins")

    # The plugin logs what follows `print`, and passes other lines on.
    choose(page, "<i>nosy.wasm", FILE_NAME, f"{KEY} {KEY} plain\n{KEY}\nprint {LOG_LINE}\n")
    button(page, "Then another job…").click()
    page.get_by_label("Then", exact=True).select_option("wordcount")
    shoot(page, "form")
    run(page)

    expect(cells(page)).to_have_text([KEY, "3", "plain", "1", "printed", "1"])
    expect(page.locator(".result th")).to_have_text(["word", "count"])
    expect(page.locator(".bars span")).to_have_text([KEY, "plain", "printed"])
    boxes = [bar.bounding_box() for bar in page.locator(".bars rect").all()]
    widths = [box["width"] for box in boxes if box]
    assert [round(3 * width / widths[0], 2) for width in widths] == [3, 1, 1]
    expect(page.get_by_role("log")).to_contain_text(f"[<i>nosy.wasm] out {LOG_LINE}")
    expect(page.locator(".counters").first).to_contain_text("Map input records3")
    shoot(page, "markup")
    button(page, "Line").press("Space")
    expect(page.locator(".line circle title").first).to_have_text(f"{KEY}: 3")
    expect(page.locator("main :is(img, script, i, [onclick])")).to_have_count(0)

    go(page, "Data")
    shoot(page, "data")
    page.get_by_role("link", name=FILE_NAME).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(FILE_NAME)
    expect(page.locator("pre")).to_contain_text(LOG_LINE)


def test_parameters_make_the_form(page: Page, server: Server) -> None:
    sign_in(page, server.add_tenant())
    choose(page, "wordcount", "text.txt", "the cat, the hat; a cat\n")
    page.get_by_label("split").select_option("letters")
    upload(page, "stop.txt", "the\n")
    page.get_by_label("stopwords").select_option(label="stop.txt")
    expect(page.get_by_role("checkbox", name="stop.txt")).not_to_be_checked()
    button(page, "Then another job…").click()
    page.get_by_label("n", exact=True).fill("two")
    button(page, "Run").click()
    expect(page.get_by_label("n", exact=True)).to_be_focused()
    page.keyboard.press("Control+A")
    page.keyboard.type("2")
    run(page)
    expect(cells(page)).to_have_text(["cat", "2", "a", "1"])


@pytest.mark.parametrize("form", ["text", "csv", "jsonl"])
def test_every_format_gives_the_same_table(page: Page, server: Server, form: str) -> None:
    sign_in(page, server.add_tenant())
    choose(page, "stats", "in.csv", 'k,v\n"a, ""b""",12345678901234567890.5\n@天,-2\n@天,-3\n')
    for name, value in {"key": "k", "value": "v", "ops": "count,sum"}.items():
        page.get_by_label(name, exact=True).fill(value)
    page.get_by_text("Options").click()
    page.get_by_label("Result's format").select_option(form)
    run(page)
    expect(cells(page)).to_have_text(["@天", "2", "-5", 'a, "b"', "1", "12345678901234567890.5"])
    page.get_by_label("Column to chart").select_option(index=1)
    expect(page.locator(".bars b")).to_have_text(["-5", "12345678901234567890.5"])


def test_a_separator_inside_a_field_is_shown_without_its_backslash(page: Page) -> None:
    parse = """async (text) => (await import("/web/rows.js"))
        .parseTable([text], { format: "text", separator: ",", header: false }, []).rows"""
    assert page.evaluate(parse, "a\\,b,C:\\temp\n") == [["a,b", "C:\\temp"]]


def test_dates_make_a_line(page: Page, server: Server) -> None:
    sign_in(page, server.add_tenant())
    means = [-2.5, 0.5, 5, 10.5, 15, 19.5, 22, 21, 16.5, 10, 4.5, -1]
    rows = (f"2016-{month:02}-01,{mean}\n" for month, mean in enumerate(means, 1))
    choose(page, "weather", "weather.csv", "DATE,TMP\n" + "".join(rows))
    page.get_by_label("by", exact=True).select_option("month")
    run(page)
    expect(page.locator(".line circle")).to_have_count(12)
    heights = [float(dot.get_attribute("cy") or "") for dot in page.locator(".line circle").all()]
    scale = (heights[0] - heights[6]) / (means[6] - means[0])
    assert scale > 0
    assert heights == pytest.approx([heights[0] - scale * (mean - means[0]) for mean in means])
    page.set_viewport_size({"width": 900, "height": 740})
    page.mouse.move(0, 0)
    shoot(page, "line", whole=False)


def test_numbers_in_a_key_are_keys(page: Page, server: Server) -> None:
    sign_in(page, server.add_tenant())
    choose(page, "stats", "in.csv", "place,month,v\na,10,5\na,2,6\na,1,7\n")
    for name, value in {"key": "month", "value": "v", "ops": "sum"}.items():
        page.get_by_label(name, exact=True).fill(value)
    run(page)
    expect(page.locator(".line circle title")).to_have_text(["1: 7", "2: 6", "10: 5"])
    page.get_by_role("link", name="Change and run again").click()
    page.get_by_label("key", exact=True).fill("place,month")
    run(page)
    expect(page.locator(".bars span")).to_have_text(["a · 1", "a · 10", "a · 2"])


def test_a_large_result_is_bounded_and_downloads_whole(
    page: Page, server: Server, tmp_path: Path
) -> None:
    sign_in(page, server.add_tenant())
    words = [f"word-{number:026}" for number in range(200_000)]
    choose(page, "wordcount", "words.txt", "\n".join(words))
    run(page)
    expect(page.get_by_role("heading", name="Result: 200,000 rows")).to_be_visible()
    expect(page.get_by_text("This page has only the first 123,361 rows.")).to_be_visible()
    button(page, "Next").click()
    expect(cells(page).first).to_have_text(words[25])
    expect(cells(page)).to_have_count(50)
    shoot(page, "large")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    download.value.save_as(tmp_path / "result")
    assert (tmp_path / "result").read_text() == "".join(f"{word}\t1\n" for word in words)


def test_failures_are_explained(page: Page, server: Server) -> None:
    sign_in(page, server.add_tenant("upload=1K"))
    button(page, "Run").click()
    expect(page.get_by_role("alert")).to_have_text("Upload or tick at least one input.")
    upload(page, "large.txt", "a" * 2000)
    expect(page.get_by_text("An upload may have at most 1 KiB.")).to_be_visible()
    shoot(page, "refusals")
    button(page, "Dismiss").click()
    choose(page, "sum", FILE_NAME, f"1\n{KEY}\n")
    run(page, "failed")
    expect(page.get_by_role("alert")).to_contain_text(f"{FILE_NAME}:2")
    expect(page.get_by_role("alert")).to_contain_text(KEY)
    shoot(page, "failed")
    page.get_by_role("link", name="Change and run again").click()
    page.get_by_text("Options").click()
    page.get_by_label("Bad records to skip").fill("1")
    run(page)
    expect(cells(page)).to_have_text(["1"])
    expect(page.get_by_role("log")).to_contain_text(KEY)
    go(page, "Plugins")
    upload(page, "text.wasm", "no plugin")
    expect(page.get_by_role("alert")).to_contain_text("text.wasm: not a plugin")


def test_no_job_starts_while_an_input_is_on_its_way(page: Page, server: Server) -> None:
    sign_in(page, server.add_tenant())
    choose(page, "sum", "first", "1\n")
    held: list[Route] = []
    page.route("**/v1/datasets?name=second", lambda route: held.append(route))
    with page.expect_request("**/v1/datasets?name=second"):
        upload(page, "second", "2\n")
    expect(page.get_by_role("progressbar", name="Uploading second")).to_be_visible()
    button(page, "Run").click()
    expect(page.get_by_role("alert")).to_contain_text("Wait for the uploads")
    shoot(page, "uploading")
    held[0].continue_()
    expect(page.get_by_role("checkbox", name="second")).to_be_checked()
    run(page)
    expect(cells(page)).to_have_text(["3"])


def test_cancelling_deleting_and_signing_out(page: Page, server: Server) -> None:
    token = server.add_tenant()
    sign_in(page, token)
    lines = b"a\n" * 1000 + b"spin\n" * 400
    dataset = server.call(token, "datasets?name=slow", lines)["id"]
    plugin = server.call(token, "plugins?name=nosy", NOSY.read_bytes())["id"]
    job = {"job": plugin, "inputs": [dataset], "engine": {"split_size": 100}}
    job["limits"] = {"timeout": 3000}
    server.call(token, "jobs", json.dumps(job).encode())
    go(page, "Jobs")
    shoot(page, "jobs")
    page.get_by_role("link", name="nosy").click()
    expect(page.get_by_role("heading", name="nosy: map")).to_be_visible()
    expect(page.get_by_role("progressbar")).to_have_attribute("max", str(len(lines)))
    shoot(page, "running")
    button(page, "Cancel").click()
    expect(page.locator("h1 .state")).to_have_text("cancelled")
    button(page, "Delete").click()
    expect(page.get_by_text("No jobs yet")).to_be_visible()
    go(page, "Data")
    button(page, "Delete slow").click()
    expect(page.get_by_text("No data yet")).to_be_visible()
    shoot(page, "empty")
    button(page, "Sign out").click()
    expect(page.get_by_label("Token")).to_be_focused()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0
