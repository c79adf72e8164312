"""A table that could mean two things is refused, and what a refusal offers has been tried."""

import random
import re
import shlex
from datetime import datetime
from itertools import product

import polars as pl
import pytest
from xlsxwriter import Workbook

import crowdwise
from crowdwise import InputError
from crowdwise.formats.votes import read_votes


def lines(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


def rating(item, noise=0):
    """What workers who agree would give, or with `noise`, an unrelated rating."""
    return random.Random(item * 100 + noise).randint(1, 5)


def offers(error):
    return dict(re.findall(r"^  (--.*)\n +(\d.*?)(?: \(|$)", str(error), re.MULTILINE))


R = range(20)
ALL = sum(map(rating, R))
UNCLEAR = {
    "questions or workers": (
        lines("id,Toon,Bron", ((i, rating(i), rating(i, 1)) for i in R)),
        {"--worker Toon,Bron": "40 votes on 20 items by 2 workers"},
    ),
    "a column like the workers'": (
        lines("id,coder1,coder2,Sam", ((i, *[rating(i)] * 3) for i in R)),
        {
            "--worker coder1,coder2": "40 votes on 20 items by 2 workers",
            "--worker coder1,coder2,Sam": "60 votes on 20 items by 3 workers",
        },
    ),
    "a worker with other labels": (
        lines("id,Ann,Bo,Cy", ((i, rating(i), rating(i), "abc"[i % 3]) for i in R)),
        {
            "--worker Ann,Bo": "40 votes on 20 items by 2 workers",
            "--worker Ann,Bo,Cy": "60 votes on 20 items by 3 workers",
        },
    ),
    "rows that differ": (
        lines(
            "id,coder,model,score",
            ((i, w, m, rating(i, len(m))) for i in R for w in "ab" for m in ("t5", "bart")),
        ),
        {"--item id,model --worker coder": "80 votes on 40 items by 2 workers"},
    ),
    "many repeats": (
        lines("item,worker,label", ((i, "a", rating(i, n)) for i in R for n in range(4))),
        {"--repeats": "20 votes on 20 items by 1 worker"},
    ),
    "one id with two texts": (
        lines("item,worker,text,label", ((i, w, f"t{i}{w}", "x") for i in R for w in "ab")),
        {},
    ),
    "authors": (
        lines("tweet_id,user,label", ((i, f"u{i % 4}", rating(i)) for i in R)),
        {"--item tweet_id --worker user": "20 votes on 20 items by 4 workers"},
    ),
    "one worker": (
        lines("id,coder,tone", ((i, "all", rating(i)) for i in range(40))),
        {"--item id --worker coder": "40 votes on 40 items by 1 worker"},
    ),
    "counts with no total": (
        lines("id,positive,negative", ((i, rating(i) * (i % 2), rating(i) * (1 - i % 2)) for i in R)),
        {"--layout counts --label positive,negative": f"{ALL} votes on 20 items, with no worker ids"},
    ),
    "NA among words": (
        "id,coder1,coder2\n1,EU,NA\n2,EU,EU",
        {
            "--missing NA": "3 votes on 2 items by 2 workers",
            "--missing none": "4 votes on 2 items by 2 workers",
        },
    ),
    "shares": (lines("id,a,b", ((i, i / 20, 1 - i / 20) for i in R)), {}),
}


@pytest.mark.parametrize("case", UNCLEAR)
def test_a_refusal_gives_each_reading_with_flags_that_give_it(save, run, tmp_path, case):
    content, readings = UNCLEAR[case]
    source, output = save(content), tmp_path / "out.csv"
    refused = run("convert", source, "-o", output)
    assert (refused.returncode, output.exists()) == (2, False)
    assert offers(refused.stderr) == readings
    for flags, size in readings.items():
        assert run("convert", source, "-o", output, *shlex.split(flags)).stdout.startswith(f"Read {size} (")


@pytest.mark.parametrize(
    ("content", "flags", "first"),
    [
        ("item,worker,valence,arousal\n1,a,3,4\n1,b,2,5", {"label": "arousal"}, ("1", "a", "4")),
        ("item,worker,question,answer\n1,a,tone,x\n1,a,topic,y", {"label": "topic"}, ("1", "a", "y")),
        ("id,rater,joy,fear,rage\n1,a,1,1,0\n1,b,0,0,1", {"label": "joy,fear,rage"}, ("1", "a", "fear|joy")),
        ("id,r1_tone,r2_tone,r1_fit,r2_fit\n1,x,y,3,4", {"label": "fit"}, ("1", "r1", "3")),
        ("id,worker,photo,label\n1,a,p,x\n2,b,p,y", {"item": "photo"}, ("p", "a", "x")),
        ("id,part,coder1,coder2\n1,a,x,y\n1,b,y,y", {"item": "id,part"}, ("1:a", "coder1", "x")),
        ("item,worker,label,label\n1,a,x,p\n1,b,y,q", {"label": "label (2)"}, ("1", "a", "p")),
        (",Ann,,Bo,\nid,tone,fit,tone,fit\n1,x,3,x,4\n2,y,4,y,4", {"question": "fit"}, ("1", "Ann", "3")),
    ],
)
def test_what_a_command_cannot_tell_a_flag_does(save, content, flags, first):
    if "item" in flags:
        with pytest.raises(InputError, match="--"):
            crowdwise.agreement(save(content))
    else:
        assert len(crowdwise.agreement(save(content)).questions) > 1
    assert read_votes(save(content), **flags).frame.row(0)[:3] == first


@pytest.mark.parametrize(
    ("flags", "first"),
    [
        ({"layout": "worker-columns"}, ("a", "p", "1")),
        ({"layout": "worker-rows"}, ("p", "a", "1")),
        ({"layout": "worker-files", "question": "q"}, ("a", "votes", "2")),
        ({"layout": "counts"}, ("a", None, "p")),
        ({"layout": "long", "item": "p", "worker": "id", "label": "q"}, ("1", "a", "2")),
        ({"label": "p,q", "worker": "none"}, ("a", None, "1")),
        ({"header": False, "worker": "column 2,column 3"}, ("id", "column 2", "p")),
    ],
)
def test_every_layout_can_be_forced(save, flags, first):
    assert read_votes(save("id,p,q\na,1,2\nb,2,2\nc,1,1"), **flags).frame.row(0) == first


def test_yes_no_columns_are_offered_as_one_question_too(save):
    result = crowdwise.agreement(save("id,rater,joy,fear\n1,a,1,1\n1,b,0,0"))
    assert list(result.questions) == ["joy", "fear"]
    assert "add --label joy,fear" in result.reading


def test_the_summary_accounts_for_all_that_was_not_read(save):
    rows = [
        (i, w, "x" if w == "a" else "y" if i else "#N/A", 30 + len(w), "")
        for i in range(2)
        for w in ("a", "bo")
    ]
    source = save(
        "Study\n\n"
        + lines("id,coder,label,age,notes", [*rows, (0, "a", "x", 31, "again"), ("Total", "", 5, "", "")])
    )
    reading = crowdwise.agreement(source).reading
    for part in (
        "1 missing",
        "1 repeated",
        "1 title row",
        "1 closing total",
        '"age" (about the worker)',
        '"notes" (remarks)',
    ):
        assert part in reading


def test_gold_that_matches_no_item_is_counted(save, run, tmp_path):
    votes = save("item,worker,question,label\n1,a,tone,x\n1,b,tone,y\n1,a,fit,3\n")
    gold = save("item,question,label\n1,tone,y\n1,fit,3\n8,tone,x\n9,tone,x\n", "gold.csv")
    done = run("aggregate", votes, "--gold", gold, "--question", "tone", "-o", tmp_path / "labels.csv")
    assert f"2 rows of {gold} matched no voted item, such as “8”" in done.stdout


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        ("item,worker,label\n1,a,joy\n1,b,NA\n2,a,NA\n2,b,NA", ["joy", "NA", "NA", "NA"]),
        ("id,coder1,coder2\n1,joy,NA\n2,NA,", ["joy", "NA", "NA"]),
        ("id,coder1,coder2\n1,3,NA\n2,1,.", ["3", "1"]),
        ("id,coder1,coder2\n1,joy,#N/A\n2,N/A,joy", ["joy", "N/A", "joy"]),
        ('id,coder1,coder2\n1,"joy, fear",joy\n2,fear,"fear, joy"', ["fear|joy", "joy", "fear", "fear|joy"]),
        ('id,coder1,coder2\n1,"Yes, sure",Yes\n2,C#,No', ["Yes, sure", "Yes", "C#", "No"]),
        ("id;coder1;coder2\n1;1,2;1\n2;2;2", ["1|2", "1", "2", "2"]),
        ("id,coder1,coder2\ngood,1,2\nbad,2,2\nsum,1,", ["1", "2", "2", "2", "1"]),
    ],
)
def test_gaps_and_labels(save, content, labels):
    assert read_votes(save(content)).frame["label"].to_list() == labels


def test_a_rounded_worker_id_is_refused_and_lost_zeros_are_given_back(save):
    with pytest.raises(InputError, match=r"the worker id .* rounded"):
        read_votes(save("item,worker,label\n1,1.23457E+17,x\n"))
    files = [
        save("item,worker,label\n007,01,x\n", "a.csv"),
        save("item,worker,label\n7,2,y\n8,1,y\n", "b.csv"),
    ]
    assert read_votes(files).frame.rows() == [("007", "01", "x"), ("007", "2", "y"), ("8", "01", "y")]
    assert read_votes(save("item,worker,label\n07,a,x\n7,a,y\n")).frame.height == 2


@pytest.mark.parametrize(
    "time",
    [
        "13 Mar 2024 15:30",
        "March 13, 2024 3:30 PM",
        "13-Mar-24 15:30",
        "45364.64583333",
        "3/13/24 3:30:00 PM",
        "2024/03/13 4:30:00 PM GMT+1",
    ],
)
def test_times_as_people_write_them(time):
    frame = pl.DataFrame({"item": ["1"], "worker": "a", "label": "x", "timestamp": time})
    assert read_votes(frame).frame["submitted_at"][0] == datetime(2024, 3, 13, 15, 30)


def test_a_time_that_cannot_be_read_is_named():
    frame = pl.DataFrame({"item": ["1"], "worker": "a", "label": "x", "timestamp": "1/2/2024 10:00"})
    assert 'Could not read 1 time, such as "1/2/2024 10:00"' in str(read_votes(frame).summary)


def test_sheets_with_a_column_of_notes_are_still_each_a_workers(tmp_path):
    with Workbook(tmp_path / "a.xlsx") as book:
        sheets = {"ann": "id,label 1,x", "bo": "id,label,notes 1,y,hard", "codes": "meaning,example x,Rain"}
        for name, content in sheets.items():
            sheet = book.add_worksheet(name)
            for row, line in enumerate(content.split()):
                sheet.write_row(row, 0, line.split(","))
    table = read_votes(tmp_path / "a.xlsx")
    assert table.frame.rows() == [("1", "ann", "x"), ("1", "bo", "y")]
    assert 'other columns: "codes"' in str(table.summary)


def test_an_output_may_not_replace_a_file_in_a_folder_of_votes(save, tmp_path):
    files = [save("id,label\n1,x\n", f"{name}.csv") for name in ("ann", "bo")]
    with pytest.raises(InputError, match="also an input"):
        crowdwise.convert(tmp_path, files[0])


def test_numbered_options_are_not_workers(save):
    ticks = [(i // 2, "ab"[i % 2], *(int(rating(i // 2) == n) for n in range(4))) for i in range(40)]
    options = ",".join(f"category_{n}" for n in range(4))
    table = read_votes(save(lines(f"post_id,user_id,{options}", ticks)))
    assert (set(table.frame["worker"]), table.frame["question"].n_unique()) == ({"a", "b"}, 4)
    with pytest.raises(InputError, match="may be options"):
        read_votes(save(lines(f"post_id,{options}", (row[:1] + row[2:] for row in ticks[::2]))))


def test_a_form_keeps_the_items_on_which_all_gave_a_rare_label(save):
    header = ",".join(f"What of text number {word}" for word in "abcdef") + ",Timestamp"
    rows = [(*"xxyyzz", f"2024-03-0{day} 10:00:00") for day in (1, 2, 3)]
    assert read_votes(save(lines(header, rows))).frame.height == 18


@pytest.mark.parametrize(
    ("shape", "raters", "noise"),
    [
        *product(["p{}", "R{:03d}", "u_{}"], ["Anna,Ben,Dev", "V1,V2,V3", "1,2,3"], [0, 1]),
        *product(["P{}", "64{:022x}", "respondent{}"], ["RA1,RA2,RA3", "AB,CD,EF"], [0]),
    ],
)
def test_ids_that_could_be_peoples_do_not_turn_a_sheet_on_its_side(save, shape, raters, noise):
    rows = [(shape.format(n), *(rating(n, noise * k) for k in range(3))) for n in range(40)]
    with pytest.raises(InputError) as refusal:
        read_votes(save(lines(f"PID,{raters}", rows)))
    assert "120 votes on 40 items by 3 workers" in offers(refusal.value).values()


def test_such_ids_are_workers_where_the_columns_agree_as_items_do(save):
    rows = [(f"P{n}", *((k if n % 5 else n + k) % 3 for k in range(4))) for n in range(40)]
    assert read_votes(save(lines("ID,apple,dog,chair,cloud", rows))).frame["worker"].n_unique() == 40
