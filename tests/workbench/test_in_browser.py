"""Each job of the workbench in Chromium, at the size of a projector."""

import shutil
import sqlite3

import polars as pl
import pytest

import rulegen
from rulegen.export.formats import FORMATS
from rulegen.web.downloads import DOWNLOADS
from tests.helpers.policies import CARD, LIST
from tests.helpers.shared_data import unavailable
from tests.helpers.tables import LOANS

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]

FRAME = pl.read_csv(LOANS)
TABS = ("Rules", "Suggestions", "Tree", "Text", "Rows", "Export")


@pytest.fixture(scope="module")
def browser():
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        unavailable("Playwright is not installed")
    if not (program := shutil.which("chromium")):
        unavailable("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


class User:
    """Each step waits until the page has its answer."""

    def __init__(self, page, bench):
        self.page, self.bench = page, bench

    def wait(self):
        self.page.wait_for_selector("html:not([aria-busy=true])")

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).first.click()
        self.wait()

    def tab(self, name):
        self.page.locator("nav").get_by_text(name).click()
        self.wait()

    def choose(self, line):
        self.page.locator(f"#{line} a.whole").click()
        self.wait()

    def type(self, label, text):
        self.page.get_by_label(label, exact=True).fill(text)
        self.press("Enter")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.wait()

    def select(self, label, option):
        self.page.get_by_label(label).first.select_option(label=option)
        self.wait()

    def drag(self, label, share):
        box = self.page.get_by_label(label).bounding_box()
        self.page.mouse.move(box["x"] + box["width"] / 2, middle := box["y"] + box["height"] / 2)
        self.page.mouse.down()
        self.page.mouse.move(box["x"] + box["width"] * share, middle, steps=8)
        self.page.mouse.up()
        self.wait()

    def read(self, selector):
        return " ".join(self.page.locator(selector).first.inner_text().split())

    def download(self, name):
        with self.page.expect_download() as started:
            self.click(name)
        return started.value.path().read_bytes()

    def save(self):
        """The saved file must give the figures that the page showed."""
        assert not self.page.locator(".problem").count()
        shown = {
            (part, name): self.read(f"#{part} [data-figure={name}] a")
            for part in ("training", "held-out")
            for name in ("flagged", "caught", "precision")
        }
        self.click("Save")
        assert self.read("#state") == "No unsaved edits"
        saved, is_held_out = rulegen.load(self.bench.file.path), self.bench.rows.is_held_out
        for part, rows in ("training", ~is_held_out), ("held-out", is_held_out):
            catch = saved.evaluate(FRAME.filter(rows), find="bad").catches.flagged
            figures = catch.share, catch.caught, catch.precision.value
            assert [text for key, text in shown.items() if key[0] == part] == [
                f"{x:.1%}" for x in figures
            ]
        return saved.export()


@pytest.fixture
def visit(browser, opened, serve):
    """No visit may raise an error in the page, or ask for anything but the workbench."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 720}), []

    def start(*arguments, **options):
        bench = opened(*arguments, **options)
        address, page = serve(bench).address, context.new_page()
        page.set_default_timeout(15_000)
        page.on("pageerror", faults.append)
        page.on("request", lambda one: one.url.startswith(address) or faults.append(one.url))
        page.on("response", lambda one: one.status in (200, 422) or faults.append(one.url))
        page.goto(address)
        return User(page, bench)

    yield start
    context.close()
    assert faults == []


def test_editing_rules(visit):
    user = visit(LIST)
    user.choose("rule-1")
    user.type("amount at least", "12,000")
    assert "amount is at least 12,000, then bad" in user.read("#rule-1")
    assert "was" in user.read("#held-out [data-figure=flagged]")
    assert user.read("#training [data-figure=changed] a") != "0"
    user.drag("Slide amount at least", 0.1)
    assert "12,000" not in user.read("#rule-1")
    user.click("Undo")
    assert "12,000" in user.read("#rule-1")
    user.click("Redo")
    user.click("Undo")
    user.click("“parents”", "checkbox")
    user.type("Add a condition as text", "age < 60")
    user.select("Add a condition on", "income")
    user.click("Add a condition on that column")
    user.page.locator("#condition-1-3").get_by_role("button", name="Drop").click()
    user.type("Name", "Renters")
    user.click("Down")
    user.type("Add a rule as text", 'job = "part-time"')
    user.select("Gives", "good")
    user.select("Gives", "bad")
    user.select("Add a rule on", "age")
    user.click("Add a rule on that column")
    user.click("Drop this rule")
    assert user.bench.file.path.read_text() == LIST
    assert [line for line in user.save().splitlines() if line.startswith("RULE ")] == [
        'RULE 2: IF arrears = "yes" THEN "bad"',
        'RULE 1 "Renters": IF home NOT IN ("owner", "parents") AND amount >= 12000 AND age < 60 '
        'THEN "bad"',
        'RULE 3: IF job = "part-time" THEN "bad"',
    ]


def test_a_bad_edit_gets_a_message_in_its_place(visit):
    user = visit(LIST)
    user.choose("rule-1")
    user.type("amount at least", "a lot")
    assert "“a lot” is not a number" in user.read("#condition-1-1 .problem")
    user.type("Add a condition as text", "agee > 5")
    assert "Did you mean 'age'?" in user.read("#editor .problem")
    assert user.page.get_by_label("Add a condition as text").input_value() == "agee > 5"
    user.choose("rule-2")
    user.click("“yes”", "checkbox")
    assert user.page.get_by_label("“yes”").is_checked()
    assert user.read("#state") == "No unsaved edits"
    user.bench.file.path.write_text(LIST + "# Another's change")
    user.click("Save")
    assert "changed on disk" in user.read("#notes")


@pytest.mark.parametrize("kind", ["rules", "conditions", "tune"])
def test_a_suggestion_has_the_effect_that_it_promised(visit, kind):
    user = visit(LIST)
    user.tab("Suggestions")
    user.type("Tune all rules to flag at most", "12")
    offer = user.page.locator(f".offer-{kind}").last
    promised = offer.locator(".edge").last.inner_text().split()[0]
    offer.get_by_role("button").click()
    user.wait()
    assert user.read("#held-out [data-figure=flagged] a") == promised
    assert user.read("#state") == "Unsaved edits"
    user.save()


def test_editing_a_scorecard(visit):
    user = visit(CARD)
    user.choose("rule-2")
    user.type("amount at most", "10000")
    assert "above 10,000" in user.read("#rule-3")
    user.click("Merge with at most 5000")
    user.choose("rule-3")
    user.type("Split at", "15,000")
    user.choose("rule-2")
    user.click("Split")
    user.choose("rule-4")
    user.click("“other”", "checkbox")
    assert "“other”" not in user.read("#rule-5")
    user.select("Add bins on", "arrears")
    user.click("Add bins on that column")
    before = user.read("#held-out [data-figure=auc] a")
    user.click("Refit the points to the training rows")
    assert user.read("#held-out [data-figure=auc] a") > before
    user.choose("rule-0")
    user.drag("Slide refer from", 0.3)
    user.type("decline from", "505")
    saved = user.save()
    assert 'FROM 505 POINTS THEN "decline"' in saved
    assert "FROM 465" not in saved
    assert 'REASON "The loan is large"' in saved
    assert [len(one.rules) for one in rulegen.parse(saved).characteristics] == [4, 2, 2]


def test_growing_a_tree_in_a_new_file(visit):
    user = visit(None, LOANS, "status", find="bad")
    user.tab("Tree")
    user.select("The best splits by", "chi-square")
    user.click("Split on arrears")
    user.choose("node-3")
    user.type("Your own split", "amount > 12000")
    user.choose("node-2")
    user.click("Grow two levels")
    assert user.page.locator("#list tbody tr").count() > 7
    user.click("Prune")
    assert user.read("#node-4").startswith("4 └ amount is above 12,000")
    assert b"Node 5" in user.download("Download the picture")
    assert not user.bench.file.path.exists()
    user.click("Add the leaves as rules")
    assert len(rulegen.parse(user.save()).rules) == 3


def test_text_is_marked_in_place_and_outlives_the_tab(visit):
    user = visit(LIST)
    user.choose("rule-1")
    user.type("Name", "Kept")
    user.tab("Text")
    box, text = user.page.get_by_label("Rule text"), user.bench.text
    box.fill(typed := text.replace("IF arrears", "IF arears"))
    assert user.read(".marked mark") == "arears"
    user.click("Save")
    assert "Nothing was saved" in user.read("#notes")
    address, user.page = user.page.url, (old := user.page).context.new_page()
    old.close()
    user.page.goto(address)
    box = user.page.get_by_label("Rule text")
    assert (box.input_value(), user.read("#state")) == (typed, "Unsaved edits")
    box.fill(
        text.replace("RULE 2:", 'RULE 3: IF home = "rent" AND amount > 20000 THEN "bad"\nRULE 2:')
    )
    user.press("Control+Enter")
    assert user.read(".marked").startswith("RULE 3")
    assert "Rule 3" in user.read(".finding")
    assert '"Kept"' in user.save()


def test_the_rows_behind_a_figure_and_why(visit):
    user = visit(LIST)
    n_rows = user.read("#rule-1 td.n a")
    user.page.locator("#rule-1 td.n a").first.click()
    user.wait()
    assert user.read("#n-rows") == f"1 to 50 of {n_rows} rows"
    user.click("Next", "link")
    number, answer, *_ = user.read("#list tbody tr").split()
    user.click(number, "link")
    # The header is the file's first row.
    assert f"(it is {FRAME['amount'][int(number) - 2]:,})" in user.read("#editor")
    assert (answer, "decided by rule 1, Large loan" in user.read("#editor")) == ("bad", True)


def test_every_export_is_a_download(visit):
    assert FORMATS.keys() - DOWNLOADS.keys() == {"template", "dbt_models"}
    user = visit(LIST)
    user.click("If arrears is “yes”, then bad", "link")
    user.click("Drop this rule")
    user.tab("Export")
    user.click("dbt model")
    assert "table" in user.read(".problem")
    user.page.get_by_label("Table", exact=True).fill("loans")
    files = {name: user.download(one.title) for name, one in DOWNLOADS.items()}
    assert all(files.values())
    assert b"Large loan" in files["report"]
    with sqlite3.connect(":memory:") as database:
        database.execute("CREATE TABLE loans AS SELECT 'rent' home, 15000 amount")
        assert database.execute(files["sql"].decode()).fetchone()[2] == "bad"


def test_it_works_by_keyboard(visit):
    user = visit(LIST)

    def tab_to(name):
        for _ in range(30):
            user.press("Tab")
            if name in user.page.evaluate(
                "document.activeElement.ariaLabel ?? document.activeElement.innerText"
            ):
                return
        pytest.fail(f"Tab never reaches {name}")

    tab_to("Large loan")
    user.press("Enter")
    tab_to("Slide amount")
    user.press("ArrowLeft", "ArrowLeft")
    moved = user.read("#rule-1")
    user.press("Control+z", "Control+z")
    assert "14,000" in user.read("#rule-1") != moved
    user.press("Control+y", "Control+y", "Control+s")
    assert user.read("#rule-1") == moved
    assert "14000" not in user.bench.file.path.read_text()


def test_a_users_text_stays_text_and_every_tab_fits(visit):
    evil = "<img src=x onerror=alert(1)>'</textarea>{{7*7}}"
    frame = FRAME.with_columns(pl.col("job", "status").replace({"other": evil, "bad": evil}))
    text = f'# {evil}\nRULE "{evil}": IF `{evil}` = "{evil}" THEN "{evil}" ELSE "good"'
    user = visit(text, frame.rename({"job": evil}), "status")
    user.choose("rule-1")
    for name in TABS:
        user.tab(name)
        page = user.page
        assert evil in user.read("body")
        assert not page.locator("img, .problem").count()
        assert page.evaluate("document.documentElement.scrollWidth") == 1280
        assert page.evaluate("document.documentElement.scrollHeight") == 720
        controls = page.locator("input:not([type=hidden]), select, textarea")
        assert controls.evaluate_all("all => all.every(one => one.labels.length || one.ariaLabel)")
