"""The HTML report, in headless Chromium."""

import json
import os

import pytest

import harness
import pprof_file
from harness import threadtop
from pprof_file import frame

try:
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service
    from selenium.webdriver.common.keys import Keys
except ImportError:
    webdriver = None

HOSTILE = "</script><img src=x>"
UNCLOSED = "<!--<script>"
RESERVE = frame("reserve", file="src/stock.c", line=88)
SAMPLES = [
    (["main", "checkout", RESERVE], 300, {"tid": 1, "wait": "futex"}),
    (["main", "checkout", RESERVE], 300, {"tid": 2, "wait": "futex"}),
    (["main", "price", "round_up"], 300, {"tid": 3, "state": "running"}),
    (["timer", HOSTILE, UNCLOSED], 100, {"tid": 4}),
]


class Page:
    def __init__(self, driver, path):
        self.driver = driver
        driver.get(path.as_uri())

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def one(self, selector):
        (element,) = self.all(selector)
        return element

    def texts(self, selector):
        return [element.get_attribute("textContent") for element in self.all(selector)]

    def names(self):
        return self.texts(".row .name")

    def row(self, name):
        return self.all(".row")[self.names().index(name)]

    def bar(self, name):
        return self.all(".bar")[self.texts(".bar").index(name)]

    def hover(self, element):
        webdriver.ActionChains(self.driver, duration=0).move_to_element(element).perform()
        return self.texts("#summary")[0]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not webdriver:
        harness.missing("python3-selenium")
    options = webdriver.ChromeOptions()
    options.binary_location = harness.need("chromium")
    for flag in ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                 "--disable-background-networking", "--disable-component-update", "--disable-sync",
                 "--window-size=1200,1000", f"--user-data-dir={tmp_path_factory.mktemp('user')}"):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(service=Service(harness.need("chromedriver")), options=options) as driver:
        yield driver


@pytest.fixture
def show(browser, tmp_path):
    """show(ARG...) opens a report. Afterwards it must have logged and fetched nothing."""
    path = tmp_path / "report.html"

    def open_report(*args):
        threadtop("report", "--format", "html", "-o", path, *args)
        return Page(browser, path)

    browser.get("about:blank")
    browser.get_log("performance")
    browser.get_log("browser")
    yield open_report
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    assert [event["params"]["request"]["url"] for event in events
            if event["method"] == "Network.requestWillBeSent"] == [path.as_uri()]
    assert browser.get_log("browser") == []


@pytest.fixture
def page(show, tmp_path):
    return show(pprof_file.write(tmp_path / "p", SAMPLES, command=HOSTILE, host=HOSTILE))


def test_expand_and_collapse(page):
    hottest = ["main", "checkout", "reserve", "price", "timer"]
    assert page.names() == hottest
    page.row("price").click()
    assert page.names() == ["main", "checkout", "reserve", "price", "round_up", "timer"]
    page.row("main").click()
    assert page.names() == ["main", "timer"]
    page.one("#tree").send_keys(Keys.DOWN, Keys.RIGHT)
    assert page.names() == ["main", "timer", HOSTILE]
    page.one("#expand").click()
    assert len(page.names()) == 8
    page.one("#collapse").click()
    assert page.names() == ["main", "timer"]
    page.one("#hottest").click()
    assert page.names() == hottest


def test_figures_colours_and_hover(page):
    def colour(name):
        return page.row(name).value_of_css_property("color")

    assert page.row("price").text.split() == ["30.0%0.0%100%300!price"]
    assert page.texts(".row.red .name") == ["main", "checkout", "reserve"]
    assert page.texts(".row.yellow .name") == ["price"]
    assert len({colour("main"), colour("price"), colour("timer")}) == 3
    assert "reserve  stock.c:88  2 threads  all waiting in futex" in page.hover(page.row("reserve"))
    assert "round_up  1 thread  all running" in page.hover(page.bar("round_up"))


def test_search_opens_the_way_to_each_match(page):
    page.one("#search").send_keys("ROUND", Keys.ENTER)
    assert page.texts(".row.match.selected .name") == page.texts(".bar.match") == ["round_up"]
    assert page.texts("#found") == ["Matches: 1, in 30.0% of the samples"]


def test_the_flame_graph_is_to_scale_and_zooms(page):
    def width(name):
        return page.bar(name).size["width"] / page.one("#flame").size["width"]

    assert (width("main"), width("price")) == pytest.approx((0.9, 0.3), abs=0.005)
    page.bar("price").click()
    assert width("round_up") == 1 and "reserve" not in page.texts(".bar")
    page.bar("all samples").click()
    assert width("reserve") == pytest.approx(0.6, abs=0.005)


def test_markup_in_names_stays_text(page):
    page.one("#search").send_keys("<")
    assert page.texts(".row.match .name") == [HOSTILE, UNCLOSED]
    assert HOSTILE in page.hover(page.bar(HOSTILE))
    assert HOSTILE in page.texts("dd") and HOSTILE in page.driver.title
    assert page.all("img") == [] and len(page.all("script")) == 2


def test_a_diff(show, tmp_path):
    (tmp_path / "old").write_text("main;parse 9\nmain;lock 1\n")
    (tmp_path / "new").write_text("main;parse 5\nmain;lock 5\n")
    page = show("--diff", tmp_path / "old", tmp_path / "new")
    assert page.texts(".row.red") == ["+40.0%10.0%50.0%5!!lock"]
    assert page.texts(".row.shrunk") == ["-40.0%90.0%50.0%5parse"]
