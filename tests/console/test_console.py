import io
import re
import time
import zipfile

import polars as pl
import pytest
from browsing import csrf
from campaigns import Worker, right_label, texts, wrong_label
from owner import words, work

import crowdwise
from crowdwise import jobs
from crowdwise.campaign.console import budget, downloads, overview, watch, workers
from crowdwise.campaign.labelling import pages
from crowdwise.campaign.status import failures
from crowdwise.store import rows, schema

PAGES = [
    "",
    "/workers",
    "/items",
    "/items/1",
    "/comments",
    "/triage",
    "/preview",
    "/links",
    "/downloads",
    "/log",
]
CHARTS = ["/votes.svg", "/workers/w1/scores.svg?narrow", "/workers/w1/confusion.svg"]
NO_TEST = {"training": 0, "test": 0}


def test_every_page_shows_empty_and_full_and_users_text_stays_text(make_on_each, console):
    campaign = make_on_each(items=5, gold=30)
    crowdwise.add(campaign, pl.DataFrame({"item": ["<u>id"], "text": ["<u>text joy"]}))
    owner = console(campaign)
    assert [owner.get(f"/console{path}").status_code for path in PAGES] == [200] * len(PAGES)
    worker = Worker(campaign, recruiter="invitation", external_id="<u>name")
    assert [owner.get(f"/console{path}").status_code for path in ["/workers/w1", *CHARTS]] == [200] * 4
    worker.begin()
    while isinstance(worker.page, pages.Task):
        worker.answer(unclear=True, comment="<u>comment")
    work(campaign)
    owner.press("/links/make/expert", names="<u>expert")
    jobs.run_due(campaign)
    assert not failures(campaign)
    more = [
        "/workers/w1",
        "/workers/w1?gold=1",
        "/items/36",
        "/workers?q=NAME&order=score",
        "/workers?group=flagged",
    ]
    for path in [*PAGES, *more]:
        reply = owner.get(f"/console{path}")
        assert reply.status_code == 200 and "<u>" not in reply.text, path
    assert "Unclear <u>comment" in words(owner.get("/console/comments"))
    assert "Unclear <u>comment" in words(owner.get("/console/items/36"))
    assert "<u>name" in words(owner.get("/console/workers?q=NAME"))
    for chart in CHARTS:
        assert owner.get(f"/console{chart}").text.startswith("<svg")


def test_a_wrong_address_or_field_gets_a_plain_answer(make_campaign, console):
    owner = console(make_campaign())
    for path in (
        "/items/999",
        "/items/99999999999999999999",
        "/items?confidence=high",
        "/items?entropy=nan",
        "/workers/w9",
        "/workers/w9/scores.svg",
        "/workers?order=name",
        "/log?page=0",
        "/downloads/csv",
        "/downloads/campaign.db",
        "/triage/trade-off.svg",
    ):
        assert owner.get(f"/console{path}").status_code in (400, 404), path
    assert owner.press("/links/make/owner", names="me").status_code == 400
    assert "status is now open" in words(owner.press("/items/1/release"))


def test_the_overview_projects_the_cost_and_gives_the_commands_alpha(make_campaign, console):
    campaign = make_campaign(items=20)
    owner = console(campaign)
    work(campaign)
    work(campaign, lambda text: wrong_label(text) if "i1" in text else right_label(text))
    assert watch.due(campaign) and not jobs.pending(campaign)
    watch.run(campaign)
    assert not watch.due(campaign)
    shown = words(owner.get("/console"))
    assert "Votes bought40 of about 60 needed" in shown
    assert "1.60 of about 2.40 in all" in shown
    assert "five votes40% 3.0 bought an item, expected" in shown
    assert f"(alpha){crowdwise.agreement(campaign.folder).alpha:.2f} 95% interval" in shown


def test_a_short_budget_is_no_fault_where_a_machine_labels_the_rest(make_campaign, console):
    campaign = make_campaign(items=300, gold=62, voting={"budget_votes": 400})
    owner = console(campaign)
    said = pl.concat([texts("i", 300), texts("g", 62)]).with_row_index()
    wrong = pl.Series([wrong_label(text) for text in said["text"]])
    crowdwise.add(
        campaign,
        machine=said.select("item", label=pl.when(pl.col("index") % 4 > 0).then("label").otherwise(wrong)),
    )
    page = words(owner.get("/console"))
    assert "The budget goes where the machine is least sure" in page and "may run out" not in page
    assert "of a budget of about 16" in page


def test_a_pause_and_a_budget_take_effect_and_are_logged(make_campaign, console):
    campaign = make_campaign()
    owner = console(campaign)
    owner.press("/pause")
    worker = Worker(campaign)
    assert worker.page == pages.Wait(paused=True)
    assert "1 worker is waiting" in words(owner.get("/console"))
    owner.press("/resume")
    for typed in ("1,500", "-3", "NaN", "1e999"):
        assert "is not a budget" in words(owner.press("/budget", money=typed))
    assert "The budget may run out first" in words(owner.press("/budget", money="0.20"))
    assert "budget = 0.2" in (campaign.folder / "campaign.toml").read_text()
    worker.reload()
    worker.begin()
    worker.answer_all()
    assert len(worker.seen) == 5
    assert "The budget is spent" in words(owner.get("/console"))
    assert "The budget" not in words(owner.press("/budget")).replace("The budget is saved", "")
    assert re.search("Changed settings.*pay.budget: 0.2.*Resumed.*Paused", words(owner.get("/console/log")))


def test_a_budget_set_midway_sends_unvoted_items_out_first(make_campaign):
    campaign = make_campaign(
        items=12, voting={"reliability_sample": 0, "confidence": 0.99}, assignments={"items": 6}
    )
    voted = work(campaign).seen
    budget.set_budget(campaign, "", "100")
    assert not set(work(campaign).seen) & set(voted)


def test_attention_names_bad_gold_confused_labels_and_a_one_label_worker(make_campaign, console):
    rules = {"items": 25, "gold": 18, "minimum": 0.3}
    campaign = make_campaign(items=100, gold=18, qualification=NO_TEST, assignments=rules)
    for _ in range(6):
        work(campaign, lambda text: "fear" if "g0 " in text else right_label(text).replace("anger", "joy"))
    lazy = work(campaign, lambda text: "fear")
    watch.run(campaign)
    owner = console(campaign)
    shown = words(owner.get("/console"))
    assert "Good workers keep missing a gold item. 0 of 7 chose" in shown
    assert "Where “anger” is right, 86% of answers say “joy”" in shown
    assert "Where “joy” is right, " not in shown
    assert "Gold is running out" in shown and "1 worker is flagged" in shown
    assert "100% of their latest votes are “fear”" in words(owner.get("/console/workers/w7"))
    assert isinstance(lazy.act("start"), pages.Task)


def test_two_workers_who_share_their_errors_are_flagged_with_each_other(make_campaign, console):
    campaign = make_campaign(items=60, assignments={"items": 60}, voting={"policy": "fixed", "votes": 6})
    for _ in range(2):
        work(campaign, lambda text: wrong_label(text) if text.endswith("joy") else right_label(text))
    for _ in range(4):
        work(campaign)
    watch.run(campaign)
    shown = words(console(campaign).get("/console/workers/w1"))
    assert "They gave the same wrong answer as w2 on 20 items" in shown
    assert workers.crowd(campaign).groups["flagged"] == 2


def test_removing_a_worker_frees_their_lease_and_leaving_out_their_votes_buys_others(make_on_each, console):
    campaign = make_on_each(items=4, voting={"policy": "fixed", "votes": 1})
    owner, first = console(campaign), Worker(campaign)
    first.begin()
    first.answer()
    owner.press("/workers/w1/remove")
    assert first.reload().reason == "blocked"
    assert len(work(campaign).seen) == 3
    for _ in range(2):
        owner.press("/workers/w1/remove", leave_out=1)
    assert work(campaign).seen == first.seen
    owner.press("/workers/w1/reinstate")
    crowdwise.add(campaign, pl.DataFrame({"text": ["new joy"]}))
    assert Worker(campaign, token=first.token).act("start").text == "new joy"
    assert not workers.record(campaign, "w1").worker.row.excluded


@pytest.mark.parametrize("answers", [0, 2, 5, 7, 20])
def test_reinstating_skips_no_training_or_test(make_campaign, answers):
    campaign = make_campaign(gold=40)
    worker = Worker(campaign)
    worker.act("consent", "start")
    for _ in range(answers):
        if not isinstance(worker.page, pages.Task):
            worker.act("start")
        worker.answer()
    before = worker.reload()
    workers.remove(campaign, "w1", leave_out=True)
    workers.reinstate(campaign, "w1")
    assert worker.reload() == before


def test_a_worker_removed_for_their_score_starts_afresh(make_campaign):
    campaign = make_campaign(items=60, gold=20, qualification=NO_TEST)
    worker = work(campaign, wrong_label)
    assert worker.page.reason == "removed"
    workers.reinstate(campaign, "w1")
    again = Worker(campaign, token=worker.token)
    again.act("start")
    assert again.answer_all().feedback.cumulative == 1


def test_an_item_can_be_held_released_and_given_more_votes(make_campaign, console):
    campaign = make_campaign(items=2, voting={"policy": "fixed", "votes": 1})
    owner = console(campaign)
    owner.press("/items/1/hold")
    assert work(campaign).seen == ["Text i1 shows anger"]
    assert overview.overview(campaign).for_experts == 1
    owner.press("/items/1/release")
    for _ in range(2):
        owner.press("/items/2/votes", more=1, seen=1)
    assert len(work(campaign).seen) == 2
    assert crowdwise.status(campaign).finished


def test_the_preview_walks_a_workers_path_and_stores_nothing(make_campaign, console):
    campaign = make_campaign(items=3, gold=30, qualification={"training": 1, "test": 1})
    owner = console(campaign)

    def stored():
        with campaign.read() as db:
            return [rows.every(db, table) for table in schema.metadata.sorted_tables]

    before, reply, headings = stored(), owner.get("/console/preview/page"), []
    while form := re.search(r'<form[^>]* action="(/console[^"]*)"', reply.text):
        headings.append(re.search("<h1>(.*?)</h1>", reply.text)[1])
        fields = {"csrf": csrf(reply)}
        if text := re.search(r'id="item"[^>]*>([^<]*)', reply.text):
            assert "Choose a label" in owner.post(form[1], data=fields).text
            wrong = owner.post(form[1], data=fields | {"label": wrong_label(text[1])})
            assert ("Not quite" in wrong.text) == headings[-1].startswith("Training")
            fields["label"] = right_label(text[1])
        reply = owner.post(form[1], data=fields)
    assert {"Instructions", "Test question 1 of 1", "Text 3 of 3"} <= set(headings)
    assert "Thank you" in reply.text
    assert stored() == before


def test_links_are_shown_once_listed_and_revoked(make_campaign, console):
    owner = console(make_campaign())
    made = owner.press("/links/make/worker", names=f"Student 1\r\n\r\n Student  2\nStudent 1\n{'x' * 101}")
    links = re.findall(r"http://[^\s<]*/enter/[\w-]+", made.text)
    assert len(links) == 2 and "No link for" in made.text
    listing = owner.get("/console/links")
    assert "Student 2" in listing.text and "/enter/" not in listing.text
    owner.press("/links/revoke/worker", name="Student 1")
    assert [owner.site.client().get(link).status_code for link in links] == [404, 200]
    assert owner.site.worker_link not in owner.press("/links/replace").text
    assert "Student" not in owner.get("/console/log").text


def test_the_export_is_made_aside_and_says_when_it_is_out_of_date_or_fails(make_campaign, console):
    campaign = make_campaign(items=3)
    owner = console(campaign)
    work(campaign)

    def make():
        owner.press("/downloads/csv")
        while downloads.download(campaign, "csv").building:
            time.sleep(0.05)
        return words(owner.get("/console/downloads"))

    assert "has changed since" not in make()
    archive = zipfile.ZipFile(io.BytesIO(owner.get("/console/downloads/csv").content))
    assert pl.read_csv(archive.read("labels.csv"))["label"].to_list() == ["joy", "anger", "fear"]
    work(campaign)
    (campaign.folder / "campaign.toml").write_text("title = ")
    assert re.search("could not be made.*campaign.toml.*has changed since", make())
    crowdwise.erase(campaign, "w1", confirm=lambda question: True, unpaid=True)
    assert owner.get("/console/downloads/csv").status_code == 404
