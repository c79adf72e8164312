import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from report.known_votes import LABELS, labelled, study, votes_of
from sklearn import metrics

from crowdwise import InputError, analyses
from crowdwise.figures import texts
from crowdwise.text import swapping
from crowdwise.text.learnability import balanced_accuracy, macro_f1


@pytest.fixture(scope="module")
def evidence():
    votes, items, _ = study()
    return analyses.load(votes, items=items, fast=True)


@pytest.fixture(scope="module")
def clear():
    """Only the items whose text names their label."""
    votes, items, truth = study(360, workers=3)
    groups = pl.DataFrame({"label": LABELS, "valence": ["good", "bad", "bad"], "dark": [None, "hot", "cold"]})
    votes = votes.filter(pl.col("item").cast(int) % 3 > 0)
    return analyses.load(votes, items=items, gold=truth.head(60), groups=groups, fast=True)


@pytest.fixture
def small_forests(monkeypatch):
    for name, value in (("_TREES", 8), ("_FOLDS", 3), ("_RUNS", 1)):
        monkeypatch.setattr(swapping, name, value)


@given(st.integers(0, 999))
def test_scores_match_scikit_learn(seed):
    truth, guess = np.random.default_rng(seed).integers(3, size=(2, 60))
    assert balanced_accuracy(truth, guess) == pytest.approx(metrics.balanced_accuracy_score(truth, guess))
    assert macro_f1(truth, guess) == pytest.approx(metrics.f1_score(truth, guess, average="macro"))


def test_a_word_that_marks_ambiguous_items_is_found_on_fresh_ones(evidence):
    fresh = analyses.forecast_skill(evidence).row(-1, named=True)
    assert (fresh["check"], fresh["items"]) == ("fresh items", 180)
    assert fresh["auc"] > 0.95
    low, _, high = analyses.forecast_check(evidence)["share"]
    assert low == 0
    assert high > 0.7


def test_shuffled_texts_give_chance():
    votes, items, _ = study()
    evidence = analyses.load(votes, items=items.with_columns(pl.col("text").shuffle(0)), fast=True)
    fresh = analyses.forecast_skill(evidence).row(-1, named=True)
    assert fresh["low"] < 0.5 < fresh["high"]
    majority = analyses.learnability(evidence, splits=5).row(0, named=True)
    assert majority["balanced_accuracy_low"] < 1 / 3 < majority["balanced_accuracy_high"]


def test_labels_that_the_text_names_are_learned_under_every_regrouping_and_scheme(clear):
    result = analyses.learnability(clear, splits=3)
    assert result.height == 3 * 5
    assert result["balanced_accuracy"].min() > 0.95
    assert result["macro_f1"].min() > 0.95
    assert (result["gain"] == 0).all()  # Unanimous votes, so equal labels, on the same splits.
    dark = result.filter(grouping="dark").row(0, named=True)
    assert (dark["classes"], dark["items"]) == (
        2,
        analyses.label_confidence(clear).filter(pl.col("label") != "joy").height,
    )


def test_weights_that_silence_guessing_workers_show_as_a_gain():
    _, items, truth = study(360)
    truth, rng = truth.filter(pl.col("item").cast(int) % 3 > 0), np.random.default_rng(0)
    votes = votes_of({item: [label, *rng.choice(LABELS, 2).tolist()] for item, label in truth.iter_rows()})
    result = analyses.learnability(analyses.load(votes, items=items, gold=truth, fast=True), splits=5)
    assert result.filter(scheme="wu2")["gain_low"][0] > 0


def test_unlearnable_items_lower_cross_validated_auc_more_than_a_fixed_tests(evidence, small_forests):
    result = analyses.classifier_harm(evidence)
    paper, fixed = (part["auc"] for part in result.partition_by("protocol"))
    assert result["share"].to_list() == [0, 0.1, 0.2, 0.3, 0.4, 0.5] * 2
    assert paper[0] > 0.95
    assert paper[0] - paper[-1] > 0.05 + abs(fixed[0] - fixed[-1])


def test_more_votes_that_repeat_the_first_mend_nothing(evidence, small_forests):
    result = analyses.harm_by_votes(evidence).filter(protocol="cross-validated", share=0)
    assert result["votes"].to_list() == [3, 4, 5, 6]
    assert result["auc"].n_unique() == 1


def test_texts_need_not_be_in_the_latin_script():
    words = {"a": "怒り 激しい", "b": "سعيد جدا"}
    labels = {item: "ab"[item % 2] for item in range(80)}
    items = labelled({item: f"{words[label]} {item}" for item, label in labels.items()}, "text")
    evidence = analyses.load(votes_of(labels), items=items, fast=True)
    assert analyses.learnability(evidence, splits=2)["balanced_accuracy"][0] == 1


@pytest.mark.cnn
@pytest.mark.skipif(not texts.has_cnn(), reason="needs the cnn extra")
def test_the_papers_network_learns_and_the_best_learner_is_the_figure():
    votes, items, _ = study(240, workers=3)
    evidence = analyses.load(votes.filter(pl.col("item").cast(int) % 3 > 0), items=items, fast=True)
    result = analyses.learnability(evidence, splits=1, cnn=True).filter(scheme="majority")
    assert result.filter(learner="cnn")["balanced_accuracy"][0] > 0.8
    assert result.filter("best")["validation"].to_list() == [result["validation"].max()]


def test_without_the_extra_the_error_says_how_to_get_it(evidence, monkeypatch):
    monkeypatch.setattr(texts, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"\[cnn\]"):
        analyses.learnability(evidence, cnn=True)


def test_fewer_long_texts_are_drawn_with_no_encoder_too(monkeypatch):
    monkeypatch.setattr(texts, "MOST_TEXTS", 200)
    votes, items, _ = study()
    for length, drawn in ((1000, 200), (3000, 100)):
        padded = items.with_columns(pl.col("text").str.pad_end(length, "."))
        assert (
            analyses.learnability(analyses.load(votes, items=padded, fast=True), splits=2)["items"][0]
            == drawn
        )
