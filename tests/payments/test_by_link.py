"""Recruiting and paying without any API."""

import polars as pl
import pytest
from campaigns import Worker, make_folder, wrong_label
from recruits import ADDRESS, BY_HAND, SMALL, STUDY, Recruit, earned, link_of, pledged, yes

import crowdwise
from crowdwise import InputError
from crowdwise.campaign.folder import change_settings
from crowdwise.campaign.labelling import pages
from crowdwise.store import rows, schema

CREDIT = "https://school.example.edu/webstudy_credit.aspx?experiment_id=7&credit_token=abc123&survey_code="
SONA = {"platform": "sona", "answers": 10, "exit_done": f"{CREDIT}XXXX"}
CONNECT = {
    "platform": "connect",
    "reward": 0.8,
    "exit_done": "https://connect.example.com/project/1/complete",
}
PARTIAL = CONNECT | {"exit_failed_test": "PARTIAL", "screen_out": 0.15}


@pytest.fixture
def campaign(make_campaign):
    return make_campaign(**SMALL, recruiting=BY_HAND)


def read(folder):
    return {path.name.replace(f"-{STUDY}", ""): path.read_text() for path in folder.iterdir()}


def test_each_ending_has_one_outcome_and_its_own_exit(campaign):
    recruits = {
        name: Recruit(campaign, link_of(name)) for name in ("good", "failed", "removed", "no", "late")
    }
    recruits["good"].finish()
    recruits["failed"].finish(before=wrong_label)
    recruits["removed"].finish(in_work=wrong_label)
    recruits["no"].act("decline")
    change_settings(campaign, {"voting": {"budget_votes": 1}})
    recruits["late"].reload()
    outcomes = ["done", "failed_test", "removed", "no_consent", "no_work"]
    for recruit, outcome in zip(recruits.values(), outcomes, strict=True):
        again = Recruit(campaign, recruit.link).act("consent", "start", "finish")
        assert (again.outcome, again.exit.code) == (outcome, outcome.upper())
        assert again.exit.address == f"https://app.prolific.com/submissions/complete?cc={outcome.upper()}"
    assert [account.visit.outcome for account in crowdwise.ledger(campaign).accounts] == outcomes
    assert earned(campaign) == [80, 20, 80, 0, 0]


def test_the_default_instructions_rule_out_ai_tools(campaign):
    assert "Do not use ChatGPT or any other AI tool" in campaign.codebook


def test_a_removed_worker_who_comes_back_earns_nothing_more(campaign):
    first = Recruit(campaign, link_of("p"))
    first.finish(in_work=wrong_label)
    assert Recruit(campaign, link_of("p", "second"), first.token).page.exit.code == "NO_WORK"
    assert earned(campaign) == [80, 0]


def test_a_worker_cannot_leave_early_with_the_code(campaign):
    recruit = Recruit(campaign, link_of("p"))
    recruit.begin()
    recruit.answer_all()
    assert recruit.act("finish") == recruit.page and recruit.page.answers_left == 10


def test_a_closed_tab_resumes_at_the_same_item(campaign):
    recruit = Recruit(campaign, link_of("p"))
    recruit.begin()
    recruit.answer()
    third = recruit.answer()
    assert Recruit(campaign, recruit.link).page == third


def test_without_the_api_an_edited_link_takes_over_nobody(campaign):
    victim = Recruit(campaign, link_of("victim"))
    task = victim.begin()
    thief = Recruit(campaign, link_of("thief"))
    for link in (link_of("victim", "s-thief"), link_of("victim", "new"), link_of("new", "s-victim")):
        for token in (None, thief.token):
            with pytest.raises(InputError, match="used this link's id already"):
                Recruit(campaign, link, token)
    assert victim.reload() == task


@pytest.mark.parametrize(
    ("link", "message"),
    [
        (link_of("p", study="another"), "another study"),
        ({}, "lacks its PROLIFIC_PID"),
        (link_of("{{%PROLIFIC_PID%}}", "s"), "lacks its PROLIFIC_PID"),
        (link_of("p,100\nq", "s"), "lacks its PROLIFIC_PID"),
    ],
)
def test_a_bad_link_is_refused_and_holds_nothing(campaign, link, message):
    with pytest.raises(InputError, match=message):
        Recruit(campaign, link)
    assert earned(campaign) == []


def test_sonas_credit_goes_once_to_whoever_earned_it(make_campaign):
    campaign = make_campaign(**SMALL, recruiting=SONA)
    student = Recruit(campaign, {"survey_code": "1234"})
    assert student.finish().exit.address == f"{CREDIT}1234"
    for link in ({"survey_code": "1234"}, {"survey_code": "1234", "proof": "é"}):
        with pytest.raises(InputError, match="used this link's id already"):
            Recruit(campaign, link)
    assert Recruit(campaign, {"survey_code": "1235"}).act("decline").exit.address is None
    assert Recruit(campaign, {"survey_code": "1236"}).finish(before=wrong_label).exit.address is None
    assert earned(campaign) == [0, 0, 0]

    query = crowdwise.recruit(campaign, ADDRESS, person="1234").partition("?")[2]
    own = dict(pair.split("=") for pair in query.split("&"))
    assert Recruit(campaign, own).page.exit.address == f"{CREDIT}1234"
    with pytest.raises(InputError, match="used this link's id already"):
        Recruit(campaign, own | {"survey_code": "1235"})


def test_a_visit_never_shows_the_code_of_a_later_study(make_campaign):
    campaign = make_campaign(**SMALL, recruiting=CONNECT)
    first = Recruit(campaign, {"participantId": "P1"})
    assert first.finish().exit.address == CONNECT["exit_done"]
    change_settings(campaign, {"recruiting": {"exit_done": "SECOND"}})
    assert (first.reload().exit.code, first.page.exit.address) == (None, None)
    second = Recruit(campaign, first.link, first.token)
    assert isinstance(second.page, pages.Break)
    assert second.finish().exit.code == "SECOND"


def test_files_hold_each_sum_once_however_often_they_are_written(make_campaign, tmp_path, run):
    campaign = make_campaign(**SMALL, recruiting=BY_HAND, pay={"score_bonus": 0.1})
    Recruit(campaign, link_of("good")).finish()
    Recruit(campaign, link_of("removed")).finish(in_work=wrong_label)
    assert run("pay", campaign.folder, "-o", tmp_path / "1", "--yes").returncode == 0
    assert read(tmp_path / "1") == {"approve.txt": "s-good\ns-removed\n", "bonuses.csv": "s-good,1.50\n"}
    assert "Nothing is due" in run("pay", campaign.folder, "-o", tmp_path / "2", "--yes").stdout
    assert not (tmp_path / "2").exists()

    Recruit(campaign, link_of("next")).finish()
    assert "exists already" in run("pay", campaign.folder, "-o", tmp_path / "1", "--yes").stderr
    crowdwise.pay(campaign, tmp_path / "2", confirm=yes)
    assert read(tmp_path / "2") == {"approve.txt": "s-next\n", "bonuses.csv": "s-next,1.50\n"}
    assert run("payout", campaign.folder, 1, "-o", tmp_path / "again").returncode == 0
    assert (read(tmp_path / "again"), len(crowdwise.ledger(campaign).payouts)) == (read(tmp_path / "1"), 2)
    assert "counts as not paid" in run("settle", campaign.folder, 1, "--not-paid", "--yes").stdout
    crowdwise.pay(campaign, tmp_path / "3", confirm=yes)
    assert read(tmp_path / "3") == read(tmp_path / "1")
    for number, message in ((1, "counts as not paid"), (4, "no payout 4"), (10**30, "no payout")):
        refused = run("payout", campaign.folder, number, "-o", tmp_path / "4")
        assert (refused.returncode, message in refused.stderr, (tmp_path / "4").exists()) == (2, True, False)


def test_only_the_submission_that_earned_it_is_listed_for_approval(campaign, tmp_path):
    first = Recruit(campaign, link_of("p", "declined"))
    first.act("decline")
    Recruit(campaign, link_of("p", "finished"), first.token).finish()
    crowdwise.pay(campaign, tmp_path / "files", confirm=yes)
    assert read(tmp_path / "files") == {"approve.txt": "finished\n"}


@pytest.mark.parametrize(("screen_out", "files"), [(0.15, {"bonuses.csv": "s-p,0.05\n"}), (None, {})])
def test_a_screen_out_in_the_export_is_not_paid_again(campaign, tmp_path, screen_out, files):
    Recruit(campaign, link_of("p")).finish(before=wrong_label)
    change_settings(campaign, {"recruiting": {"screen_out": screen_out}})
    (export := tmp_path / "export.csv").write_text(
        "Submission id,Participant id,Status\ns-p,p,SCREENED OUT\n"
    )
    crowdwise.sync_study(campaign, export)
    (folder := tmp_path / "files").mkdir()
    crowdwise.pay(campaign, folder, confirm=yes)
    assert (read(folder), crowdwise.ledger(campaign).paid, pledged(campaign)) == (files, 20, 20)


@pytest.mark.parametrize(("screen_out", "rest", "in_all"), [(0.15, 0.05, 20), (0.3, 0, 30)])
def test_connect_pays_a_failed_test_as_a_partial_completion(
    make_campaign, tmp_path, screen_out, rest, in_all
):
    campaign = make_campaign(**SMALL, recruiting=PARTIAL | {"screen_out": screen_out})
    way_out = Recruit(campaign, {"participantId": "P1"}).finish(before=wrong_label).exit
    assert (way_out.code, way_out.screened_out, pledged(campaign)) == ("PARTIAL", True, in_all)
    crowdwise.pay(campaign, tmp_path / "1", confirm=yes)
    assert pl.read_csv(tmp_path / "1/payments.csv").select("approve", "amount").rows() == [(True, rest)]
    book = crowdwise.ledger(campaign)
    assert (book.paid, book.due, book.notes) == (in_all, 0, [])
    change_settings(campaign, {"recruiting": {"screen_out": None}})
    assert "Connect pauses a study with many returns" in str(crowdwise.ledger(campaign))


def test_prolifics_export_frees_part_payments_and_unmasks_made_up_ids(campaign, tmp_path):
    Recruit(campaign, link_of("failed")).finish(before=wrong_label)
    assert crowdwise.pay(campaign, tmp_path / "early", confirm=yes).cents == 0
    for name in ("good", "made-up"):
        Recruit(campaign, link_of(name)).finish()
    export = tmp_path / "export.csv"
    export.write_text("Submission id,Participant id,Status,Age\ns-x,x,APPROVED,30\n")
    with pytest.raises(InputError, match="another study's"):
        crowdwise.sync_study(campaign, export)
    export.write_text(f"{export.read_text()}s-failed,failed,RETURNED,\ns-good,good,AWAITING REVIEW,41\n")
    assert pledged(campaign) == 240
    crowdwise.sync_study(campaign, export)
    assert pledged(campaign) == 180 + 80  # The stranger's reward came from the same budget.
    paid = crowdwise.pay(campaign, tmp_path / "files", confirm=yes)
    assert read(tmp_path / "files") == {"approve.txt": "s-good\n", "bonuses.csv": "s-failed,0.20\n"}
    assert "0.80 USD for w3: not paid, as Prolific has no such submission." in paid.notes


def test_other_workers_are_paid_from_one_table(make_campaign, tmp_path):
    campaign = make_campaign(**SMALL, recruiting=CONNECT)
    Recruit(campaign, {"participantId": "P1"}).finish()
    Recruit(campaign, {"participantId": "P2"}).finish(before=wrong_label)
    invited, anyone = Worker(campaign, recruiter="invitation", external_id="=Ana"), Worker(campaign)
    for worker in (invited, anyone):
        worker.begin()
        worker.answer_all()
    code = anyone.act("finish").exit.code
    crowdwise.pay(campaign, tmp_path / "1", confirm=yes)
    assert pl.read_csv(tmp_path / "1/payments.csv").select("id", "approve", "amount").rows() == [
        ("P1", True, 0),
        ("P2", False, 0.2),
        ("'=Ana", None, 0.4),
        (code, None, 0.4),
    ]
    invited.act("start")
    invited.answer()
    assert crowdwise.pay(campaign, tmp_path / "2", confirm=yes).cents == 4
    crowdwise.ledger(campaign, tmp_path / "ledger.csv")
    assert pl.read_csv(tmp_path / "ledger.csv")["paid"].to_list() == [0.8, 0.2, 0.44, 0.4]


@pytest.mark.parametrize(
    ("recruiting", "minimum"), [(BY_HAND, "Prolific's minimum of 8.00"), (PARTIAL, "7.50")]
)
def test_pay_under_the_platforms_minimum_brings_a_warning(make_campaign, recruiting, minimum):
    def visit(name, minutes, **how):
        number = Recruit(campaign, link_of(name) | {"participantId": name}).finish(**how).visit
        with campaign.write() as db:
            ended = rows.one(db, schema.visits, number).ended
            rows.change(db, schema.visits, number, started=ended - 60 * minutes)

    campaign = make_campaign(**SMALL, recruiting=recruiting)
    visit("quick", 2)
    visit("failed", 3, before=wrong_label)
    (note,) = (note for note in crowdwise.ledger(campaign).notes if "minimum" in note)
    assert note.startswith("Those who fail the test or stop early make 4.0") and minimum in note
    visit("median", 8)
    visit("slow", 60)
    book = crowdwise.ledger(campaign)
    assert book.hourly == 600
    assert any(note.startswith("Workers make 6.00 USD an hour") and minimum in note for note in book.notes)


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"recruiting": {"reward": 1}}, 'Set "platform" too'),
        ({"recruiting": {"platform": "prolific"}}, "needs exit_done and reward and study"),
        ({"recruiting": BY_HAND | {"answers": 9}}, "no use for answers"),
        ({"recruiting": BY_HAND | {"exit_no_work": "DONE"}}, "did nothing"),
        ({"recruiting": BY_HAND | {"exit_done": "javascript:go()"}}, "starts with https"),
        ({"recruiting": BY_HAND | {"screen_out": 0.8}}, "less than the reward"),
        ({"recruiting": CONNECT | {"screen_out": 0.2}}, "needs exit_failed_test"),
        ({"recruiting": PARTIAL | {"exit_no_work": "PARTIAL"}}, "code of its own"),
        ({"recruiting": SONA | {"exit_done": "CODE"}}, "survey_code=XXXX"),
        ({"recruiting": BY_HAND, "pay": {"budget": 50}}, "set pay.fee"),
        ({"recruiting": SONA, "pay": {"score_bonus": 0.01}}, "take the bonuses out"),
        ({"pay": {"label_bonus": 0.01}}, 'needs kind = "multi"'),
    ],
)
def test_unsound_settings_are_refused(tmp_path, sections, message):
    with pytest.raises(InputError, match=message):
        make_folder(tmp_path / "study", **sections)
