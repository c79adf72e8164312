"""Machine votes in a live campaign, on a real database."""

import abuse_form
import polars as pl
import pytest
from campaigns import LABELS, Worker, make_folder, right_label, texts, wrong_label

import crowdwise
from crowdwise import jobs
from crowdwise.campaign import machines
from crowdwise.campaign.console import findings
from crowdwise.campaign.console import items as console_items
from crowdwise.campaign.experts import desk
from crowdwise.campaign.export import tables
from crowdwise.campaign.folder import open_campaign, rewrite
from crowdwise.campaign.status import failures
from crowdwise.figures.assessment import machine_accuracy

ENTRY = {"training": 2, "test": 0}
NUMBER = pl.col("item").str.slice(1).cast(int)
DOUBTED = NUMBER % 4 == 3


def model(items, gold=0):
    """Sure and right on three items in four. On the rest it doubts, and is wrong on half."""
    votes = pl.concat([texts("i", items), texts("g", gold)] if gold else [texts("i", items)])
    wrong = pl.Series([wrong_label(text) for text in votes["text"]])
    return votes.select(
        "item",
        label=pl.when(NUMBER % 8 == 7).then(wrong).otherwise("label"),
        confidence=pl.when(DOUBTED).then(0.5).otherwise(0.99),
    )


def play(campaign, crowd=5):
    workers = [Worker(campaign) for _ in range(crowd)]
    while [worker for worker in workers if worker.take_turn()]:
        jobs.run_due(campaign)
    assert not failures(campaign)
    return workers


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("machine") / "c"
    make_folder(folder, items=60, gold=62, voting={"reliability_sample": 8}, qualification=ENTRY)
    crowdwise.add(folder, machine=model(60, 62))
    with open_campaign(folder) as campaign:
        play(campaign)
        yield campaign, tables(campaign)


def test_people_get_the_doubtful_items_and_a_random_share_of_the_sure_ones(finished):
    _, results = finished
    labels = results["labels"].filter(pl.col("status") != "gold")
    alone = labels.filter(status="predicted")
    assert alone["item"].equals(labels.filter(~DOUBTED, ~pl.col("reliability_sample"))["item"])
    assert alone.select("votes", "decided_by").unique().rows() == [(0, "machine")]
    assert results["votes"].join(alone, "item").is_empty()
    assert labels.filter("reliability_sample")["votes"].to_list() == [5] * 8
    assert set(labels.filter(pl.col("votes") > 0)["decided_by"]) == {"crowd+machine"}
    assert labels["label"].to_list() == [right_label(text) for text in labels["text"]]
    assert (results["workers"].height, results["machine_votes"].height) == (5, 120)


def test_status_and_the_report_give_the_same_accuracy_error_rate_and_saving(finished):
    campaign, results = finished
    status, report = crowdwise.status(campaign), crowdwise.report(campaign, fast=True)
    (use,), labels = status.machine, results["labels"]
    (row,) = machine_accuracy(crowdwise.analyses.load(campaign, fast=True)).to_dicts()
    assert row["gold_items"] == 60  # Without the training gold, which a prompt would hold.
    assert use.models == [{name: row[name] for name in use.models[0]}]
    assert use.checked == labels.filter("reliability_sample", ~DOUBTED).height
    assert use.error == 0 < use.error_high
    assert use.predicted == status.items["predicted"] <= use.votes_saved <= 3 * use.predicted
    for sentence in use.words:
        assert sentence in str(status)
        assert sentence in report.methods
    assert f"{use.predicted} were labelled by the machine alone" in report.methods
    assert f"The machine alone labelled {use.predicted} items; on a random check" in " ".join(report.summary)
    console, voted = findings.work_out(campaign), labels.filter(pl.col("votes") > 0).height
    assert console["flags"] == {}
    for shown in (console["trust"], report.summary):
        assert f"the crowd's {voted} labels" in str(shown)


def test_a_machine_that_gold_flatters_loses_its_items_to_people(make_campaign):
    campaign = make_campaign(
        items=30, gold=42, voting={"reliability_sample": 20, "votes": 3}, qualification=ENTRY
    )
    on_corpus = pl.col("item").str.starts_with("i") & (NUMBER % 2 == 0)
    shifted = pl.col("label").replace(LABELS, LABELS[1:] + LABELS[:1])
    votes = pl.concat([texts("i", 30), texts("g", 42)]).drop("text")
    crowdwise.add(
        campaign, machine=votes.with_columns(label=pl.when(on_corpus).then(shifted).otherwise("label"))
    )
    assert crowdwise.status(campaign).items["predicted"] == 10
    play(campaign, crowd=3)
    labels = tables(campaign)["labels"].filter(pl.col("status") != "gold")
    assert labels["label"].to_list() == [right_label(text) for text in labels["text"]]
    assert "predicted" not in crowdwise.status(campaign).items


def test_batches_count_as_they_come_and_a_tight_budget_goes_to_the_most_doubtful(make_on_each):
    voting = {"reliability_sample": 0, "budget_votes": 7}
    campaign = make_on_each(
        items=40, gold=62, voting=voting, qualification=ENTRY, assignments={"gold": 0, "items": 5}
    )
    votes = model(40, 62)
    machines.add_votes(campaign, "m", votes[40:])
    jobs.run_due(campaign)
    machines.add_votes(campaign, "m", votes[:20])
    machines.add_votes(campaign, "m", votes[20:40].with_columns(confidence=pl.col("confidence").clip(0.8)))
    (worker,) = play(campaign, crowd=1)
    assert {int(text.split()[1][1:]) for text in worker.seen[2:]} == {3, 7, 11, 15, 19}
    assert "its error rate is not known" in str(crowdwise.status(campaign))

    # Nothing is left of its word on an item that is held for an expert.
    console_items.hold(campaign, 1)
    assert tables(campaign)["labels"].select("status", "label", "decided_by").row(0) == ("held", None, None)


def test_a_random_machine_is_called_useless_and_decides_nothing(make_campaign):
    campaign = make_campaign(items=10, gold=62, voting={}, qualification=ENTRY)
    crowdwise.add(campaign, machine=model(10, 62).with_columns(pl.col("label").shuffle(0), confidence=0.99))
    assert "useless" in str(crowdwise.status(campaign))
    assert tables(campaign)["labels"].filter(status="open")["label"].to_list() == [None] * 10


def test_predicted_labels_go_when_the_labels_are_edited(make_campaign):
    campaign = make_campaign(items=10, gold=62, voting={}, qualification=ENTRY)
    crowdwise.add(campaign, machine=model(10, 62))
    assert crowdwise.status(campaign).items["predicted"]
    settings = (campaign.folder / "campaign.toml").read_text()
    rewrite(
        campaign, "campaign.toml", settings.replace('"fear"', '"fear"\n[[question.labels]]\nname = "awe"')
    )
    assert tables(campaign)["labels"].filter(status="open")["label"].to_list() == [None] * 10


def test_with_several_questions_the_machine_must_be_sure_of_all_that_its_labels_call_for(tmp_path):
    changes = {"target": {"buys_votes": False}}
    voting = {"reliability_sample": 0}
    folder = abuse_form.make_form(tmp_path / "c", 4, 102, changes, voting=voting, qualification=ENTRY)
    rude = NUMBER % 2 == 0
    items = pl.concat(abuse_form.texts(*each) for each in (("i", 4), ("g", 102))).select("item")
    severity = items.with_columns(question=pl.lit("severity"), label=pl.when(rude).then(pl.lit("mild")))
    kinds = items.filter(rude, pl.col("item") != "i2").with_columns(
        question=pl.lit("type"),
        label=pl.when(NUMBER % 4 == 0).then(pl.lit("insult")).otherwise(pl.lit("threat")),
    )
    gold = pl.read_csv(folder / "gold.csv")
    gold.with_columns(
        label=pl.when(NUMBER % 4 == 2, question="type").then(pl.lit("threat")).otherwise("label")
    ).write_csv(folder / "gold.csv")
    crowdwise.add(
        folder, machine=pl.concat([severity.fill_null("none"), kinds]).with_columns(confidence=0.99)
    )
    with open_campaign(folder) as campaign:
        labels = tables(campaign)["labels"].filter(pl.col("item").is_in(["i0", "i1", "i2"]))
        assert sorted(labels.select("item", "question", "status", "label").rows()) == [
            ("i0", "severity", "predicted", "mild"),
            ("i0", "target", "skipped", None),
            ("i0", "type", "predicted", "insult"),
            ("i1", "severity", "predicted", "none"),
            ("i1", "target", "skipped", None),
            ("i1", "type", "skipped", None),
            ("i2", "severity", "open", "mild"),
            ("i2", "target", "open", None),
            ("i2", "type", "open", None),
        ]
        worker = Worker(campaign)
        worker.act("consent", "start")
        gold = {row.name: row.label.split("|") for row in campaign.gold.values()}

        def choose(text):
            given = gold.get(text.split()[1], abuse_form.right_choices(text))
            return [*given, "target=system"]

        worker.answer_all(choose)
        worker.act("start")
        worker.answer_all(choose)
        console_items.hold(campaign, 3)
        assert desk.item_to_answer(campaign, "expert", 3).known == {}


@pytest.mark.parametrize("useful", [True, False])
def test_a_machine_changes_what_a_short_budget_buys_only_if_it_is_of_use_and_says_so(tmp_path, useful):
    folder = make_folder(tmp_path / "c", items=1000, gold=62, voting={"budget_votes": 1000})
    assert crowdwise.status(folder).goal == "shares"
    votes = model(1000, 62)
    added = crowdwise.add(folder, machine=votes if useful else votes.with_columns(pl.col("label").shuffle(0)))
    assert crowdwise.status(folder).goal == (None if useful else "shares")
    assert ("This changes what the budget buys" in str(added)) == useful
    with open_campaign(folder) as campaign:  # A quarter of the budget.
        assert tables(campaign, predict=False)["labels"]["reliability_sample"].sum() == 50


def test_a_machine_on_few_items_or_after_the_first_votes_leaves_the_goal_alone(tmp_path):
    folder = make_folder(tmp_path / "c", items=1000, gold=62, voting={"budget_votes": 1000})
    crowdwise.add(folder, machine=model(150, 62))
    assert crowdwise.status(folder).goal == "shares"
    with open_campaign(folder) as campaign:
        worker = Worker(campaign)
        while not crowdwise.status(campaign).votes:
            worker.take_turn()
    crowdwise.add(folder, machine=model(1000))
    assert crowdwise.status(folder).goal == "shares"
