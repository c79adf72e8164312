"""A budget that cannot reach every item, on a real database."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from campaigns import LABELS, Worker, make_folder, right_label

import crowdwise
from crowdwise import InputError, jobs
from crowdwise.campaign import goal
from crowdwise.campaign.console.budget import set_budget
from crowdwise.campaign.console.overview import overview
from crowdwise.campaign.export import tables
from crowdwise.campaign.folder import open_campaign
from crowdwise.core.votes import Votes
from crowdwise.rules.goals import votes_to_decide
from crowdwise.stats.shares import sample_by_doubt, wins

FAST = {"fast": True}


def play(campaign, crowd=4, choose=right_label):
    """Workers take an assignment each in turn, until none has work."""
    workers, busy = [Worker(campaign) for _ in range(crowd)], True
    while busy:
        busy = sum(worker.take_turn(choose) for worker in workers)
        if goal.due(campaign):
            goal.run(campaign)


def test_a_small_budget_buys_a_finished_random_sample_as_check_foretold(tmp_path):
    folder = make_folder(tmp_path / "c", items=900, voting={"votes": 3, "budget_votes": 300}, triage=FAST)
    assert "The tightest shares: about 1" in crowdwise.check(folder).buys
    with open_campaign(folder) as campaign:
        play(campaign)
        jobs.run_due(campaign)
        labels, view = tables(campaign, predict=False)["labels"], overview(campaign)
        assert view.status.finished
        voted = labels.filter(pl.col("votes") > 0)
        assert (voted["votes"] == 1).sum() <= 1
        assert voted["sampled"].sum() > 300 / 3 * 1.3  # Two votes that agree decide a plurality of three.
        assert labels["sampling_chance"].sum() == pytest.approx(voted["sampled"].sum())
        assert labels["sampling_chance"].n_unique() > 1
        shares = crowdwise.estimate(campaign).shares
        assert shares.to_dicts() == view.shares["questions"][""]["rows"]
        assert shares.select((pl.col("low") < 1 / 3) & (pl.col("high") > 1 / 3)).to_series().all()
        files = crowdwise.export(campaign, tmp_path / "export", predict=False)
        again = crowdwise.estimate(files["votes"], items=files["labels"], fast=True).shares.sort("label")
        assert again["low"].to_list() == pytest.approx(shares.sort("label")["low"].to_list(), abs=0.005)
        set_budget(campaign, "", "5000")
        assert campaign.settings.voting.goal is None
        assert campaign.settings.triage.enabled


def test_a_campaign_stops_at_its_margin_and_goes_on_when_that_is_narrowed(tmp_path):
    voting = {"votes": 1, "margin": 0.08, "reliability_sample": 10}
    folder = make_folder(tmp_path / "c", items=2000, voting=voting, triage=FAST)
    with open_campaign(folder) as campaign:
        play(campaign, crowd=2)
    now = crowdwise.status(folder)
    assert (now.finished, now.margin_reached) == (True, True)
    assert 100 <= now.votes <= crowdwise.check(folder).votes < 160
    shares = crowdwise.estimate(folder).shares
    assert (shares["high"] - shares["low"]).max() <= 2 * 0.08
    toml = folder / "campaign.toml"
    toml.write_text(toml.read_text().replace("margin = 0.08", "margin = 0.005"))
    assert not crowdwise.status(folder).finished


def test_for_the_best_labels_votes_go_to_the_texts_that_the_classifier_cannot_read(tmp_path):
    hard = np.arange(600) % 6 == 0
    meant = np.random.default_rng(0).choice(LABELS, 600)
    texts = [f"text {n:03d} is {'unclear' if hard[n] else f'plain {meant[n]}'}" for n in range(600)]
    voting = {"votes": 3, "budget_votes": 160, "goal": "labels"}
    crowdwise.init(tmp_path / "c", texts, LABELS, settings={"voting": voting, "triage": FAST})
    with open_campaign(tmp_path / "c") as campaign:
        play(campaign, crowd=5, choose=dict(zip(texts, map(str, meant), strict=True)).get)
        found = tables(campaign, predict=False)
    late = found["votes"].tail(60).join(found["labels"], "item")
    assert found["votes"]["item"].n_unique() > 140
    assert late["text"].str.contains("unclear").mean() > 2 * hard.mean()


@pytest.mark.parametrize("full", [4, 5])
def test_stopping_at_a_decided_plurality_gives_the_plurality_of_the_full_votes(full):
    answers = np.array(list(product(range(3), repeat=full)))
    item, turn = np.divmod(np.arange(answers.size), full)
    every, wanted = Votes(item, turn, answers.ravel(), len(answers), full, 3), np.zeros(len(answers), int)
    for _ in range(full):
        wanted = votes_to_decide(every.take(turn < wanted[item]), full)
    assert wanted.min() == 3
    assert (wins(every.take(turn < wanted[item])) == wins(every)).all()


def test_recorded_chances_are_the_rates_at_which_items_are_sampled():
    rng, doubt = np.random.default_rng(0), np.repeat([0.5, 1, 4], [3000, 2000, 500])
    draw = rng.random(len(doubt))
    finished = (draw < 0.1) | (draw / doubt < 0.15)
    sampled, chance = sample_by_doubt(finished, draw, doubt)
    assert (sampled == finished).all()
    assert np.unique(chance) == pytest.approx([0.1, 0.15, 0.6], rel=0.1)


@pytest.mark.parametrize(
    ("voting", "said"),
    [
        ({"margin": 2}, "write 0.02"),
        ({"margin": 0.02, "goal": "labels"}, "Remove one"),
        ({"policy": "fixed", "goal": "shares"}, "no effect"),
    ],
)
def test_a_goal_that_cannot_count_is_refused(tmp_path, voting, said):
    with pytest.raises(InputError, match=said):
        make_folder(tmp_path / "c", voting=voting)


def test_a_small_campaigns_shares_are_those_of_its_labels_and_not_of_a_handful(tmp_path):
    folder = make_folder(tmp_path / "c", items=60, voting={"votes": 3}, triage=FAST)
    with open_campaign(folder) as campaign:
        play(campaign)
        found, files = crowdwise.estimate(campaign), crowdwise.export(campaign, tmp_path / "export")
    assert found.shares["estimate"].to_list() == pytest.approx([1 / 3] * 3)
    assert (found.shares["high"] - found.shares["low"]).min() > 0.3  # Six items vouch for no more.
    assert "only 6 voted items" in " ".join(str(found).split())
    again = crowdwise.estimate(files["votes"], items=files["labels"], fast=True)
    assert again.shares["estimate"].to_list() == pytest.approx([1 / 3] * 3)


def test_its_groups_add_up_to_those_shares():
    items = pl.DataFrame({"item": range(60), "label": ["x"] * 20 + ["y"] * 40, "part": ["a", "b"] * 30})
    votes = items.drop("part").join(pl.DataFrame({"worker": list("uvwxyz")}), how="cross")
    sampled = pl.col("item").is_in([0, 22, 24, 26, 28, 30])  # Of part "a" alone.
    items = items.drop("label").with_columns(sampled=sampled, sampling_chance=0.1, text=pl.lit("Hm."))
    teams = pl.DataFrame({"worker": list("uvwxyz"), "team": list("pppqqq")})
    for by in ({"by": "part"}, {"by": "team", "worker_info": teams}):
        found = crowdwise.estimate(votes, items=items, **by)
        assert found.groups.filter(label="x")["estimate"].to_list() == pytest.approx([1 / 3] * 2)
