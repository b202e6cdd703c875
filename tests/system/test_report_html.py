"""The HTML report, in headless Chromium."""

import json
import os

import pytest

import harness
import pprof_file
from harness import threadtop
from pprof_file import frame

pytestmark = pytest.mark.unprivileged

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

    def centre(self, selector):
        element = self.one(selector)
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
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
                 "--window-size=1280,800", f"--user-data-dir={tmp_path_factory.mktemp('user')}"):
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


@pytest.fixture
def stalled(tmp_path):
    """A pool that is idle, but for two seconds in which it waits for its database."""
    def java(*names):
        return [frame(name, "java", name.split(".")[-2] + ".java", 21) for name in names]

    valves = (f"org.apache.catalina.Valve{i}.invoke" for i in range(40))
    serve = java("java.lang.Thread.run", *valves, "shop.Cart.pay", "java.net.Socket.read")
    take = java("java.lang.Thread.run", "java.util.Queue.take")
    samples = []
    for tid in range(10, 30):
        labels = {"thread": f"exec-{tid}", "tid": tid, "pid": 7}
        samples.append((take, [(0, 20), (40, 10)], {"activity": "idle", **labels}))
        samples.append((serve, [(20, 20)], {"activity": "io", "wait_kind": "reply",
                                            "peer": "10.0.0.7:5432", **labels}))
    finding = ["stuck", "", "java", "7", "20 threads stuck " + HOSTILE, "Because.", "Do this.",
               "10", "", str(3 * 10**9), str(4 * 10**9)]
    return pprof_file.write(tmp_path / "stalled.pb.gz", samples, finding="\t".join(finding),
                            command="java -cp " + "lib/a.jar:" * 200 + " Shop", host="web-3",
                            note="web-4: this host failed")


def test_the_answer_is_on_the_first_screen(show, stalled):
    page = show(stalled)
    assert page.texts(".finding summary") == ["stuck java 7: 20 threads stuck " + HOSTILE]
    assert page.texts("#lead") == [
        "60% of the samples are idle; the largest share of the rest, 100%, "
        "is waiting for 10.0.0.7:5432 in shop.Cart.pay (Cart.java:21)."]
    assert page.texts("#notes") == ["Notes: 1"] and "web-4: this host failed" in page.texts("dd")
    parts = [page.one(".finding"), page.one("#lead"), page.bar("shop.Cart.pay"),
             *map(page.one, ("#tree", "#timeline", "#threads", "dl"))]
    tops = [part.location["y"] for part in parts]
    assert tops == sorted(tops) and tops[2] < page.one("#summary").location["y"] - 20

    assert "java.util.Queue.take" not in page.texts(".bar")
    page.one("#idle").click()
    assert page.texts(".bar.idle") == page.texts(".row.idle .name") == ["java.util.Queue.take"]
    assert len(page.names()) == 5
    page.all(".row")[2].click()
    assert len(page.names()) == 44
    assert page.names()[-2:] == ["shop.Cart.pay", "java.net.Socket.read"]
    page.centre("#path").click()
    assert page.driver.execute_script("return String(getSelection())") == str(stalled)


def test_folded_frames_open_in_the_flame_graph_and_for_a_search(show, stalled):
    page = show(stalled)
    page.one("#search").send_keys("Valve20")
    assert page.texts(".row.match .name") == ["org.apache.catalina.Valve20.invoke"]
    page.all(".bar.folded")[0].click()
    assert "org.apache.catalina.Valve5.invoke" in page.texts(".bar")
    assert len(page.all(".bar.folded")) == 1


def test_the_timeline_and_the_threads(show, stalled):
    page = show("--from", "1", stalled)
    assert page.texts("#timeline .label")[1:] == ["stuck: java 7", "exec-# ×20"]
    wait = page.centre(".span.doing-io")
    assert wait.size["width"] / page.all(".lane")[-1].size["width"] == pytest.approx(0.5, abs=0.01)
    assert page.hover(wait) == "exec-#  io  shop.Cart.pay (Cart.java:21)  --from 2s --to 4s"
    assert page.texts(".doing")[0] == "50.0%  io reply 10.0.0.7:5432  shop.Cart.pay (Cart.java:21)"


def test_the_application_is_as_the_config_file_says(show, stalled, tmp_path):
    (tmp_path / "file").write_text("[tree]\nlibrary = shop.\napplication = x., org.*.Valve7.\n")
    assert "Valve7.invoke" in show("--config", tmp_path / "file", stalled).texts("#lead")[0]


def test_the_importer_of_chromium_reads_a_trace(browser, stalled):
    trace = json.loads(threadtop("report", "--format", "trace", stalled).stdout)
    browser.get("devtools://devtools/bundled/devtools_app.html")
    found = browser.execute_async_script("""
        const [events, done] = arguments;
        import("./models/trace/trace.js").then(async Trace => {
            const model = Trace.TraceModel.Model.createWithAllHandlers();
            await model.parse(events);
            const parsed = model.parsedTrace();
            const threads = (parsed.data ?? parsed).Renderer.processes.get(7).threads;
            return [...threads.values()].map(({name, entries}) =>
                [name, entries.filter(e => e.name === "shop.Cart.pay").map(e => [e.ts, e.dur])]);
        }).then(done, error => done(String(error)));""", trace["traceEvents"])
    assert ["exec-10", [[2_000_000, 2_000_000]]] in found, found
