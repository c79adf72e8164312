"""The campaign's folder and database, when the owner or the machine makes things hard."""

import os
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress

import pytest
import sqlalchemy as sa
from campaigns import Worker, make_folder

import crowdwise
from crowdwise import jobs
from crowdwise.campaign.copy import copy_for_rehearsal
from crowdwise.campaign.status import failures
from crowdwise.formats.tables import read_table
from crowdwise.store import database, state
from crowdwise.text.encoder import SentenceEncoder


def eventually(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.02)
    raise TimeoutError


def test_no_commit_can_happen_during_a_checkpoint_and_the_log_stays_small(make_campaign, monkeypatch):
    monkeypatch.setattr(database, "_LOG_BYTES", 100_000)
    campaign, could_write = make_campaign(), []

    @sa.event.listens_for(campaign.database.engine, "before_cursor_execute")
    def try_to_write(connection, cursor, statement, *_):
        if "wal_checkpoint" in statement:
            could_write.append(False)
            rival = sqlite3.connect(campaign.database.name, timeout=0)
            with closing(rival), suppress(sqlite3.OperationalError):
                could_write[-1] = bool(rival.execute("BEGIN IMMEDIATE"))

    for number in range(60):
        with campaign.write() as db:
            state.publish(db, f"filler {number}", "x" * 10_000)
            pragmas = [
                db.exec_driver_sql(f"PRAGMA {n}").scalar() for n in ("wal_autocheckpoint", "fullfsync")
            ]
        assert (campaign.folder / "campaign.db-wal").stat().st_size < 150_000
    assert pragmas == [0, 1]
    assert 5 < len(could_write) < 30 and not any(could_write)


def test_a_long_read_does_not_make_every_write_checkpoint_in_vain(make_campaign, monkeypatch):
    monkeypatch.setattr(database, "_LOG_BYTES", 100_000)
    campaign, statements = make_campaign(), []
    sa.event.listen(
        campaign.database.engine, "before_cursor_execute", lambda *said: statements.append(said[2])
    )

    def write(times):
        for number in range(times):
            with campaign.write() as db:
                state.publish(db, "filler", f"{number}" + "x" * 5000)

    with campaign.database.read() as reading:
        state.get(reading)
        write(200)
    assert sum("wal_checkpoint" in statement for statement in statements) < 50
    write(40)
    assert (campaign.folder / "campaign.db-wal").stat().st_size < 150_000


@pytest.mark.skipif(os.name != "posix", reason="reads POSIX permissions")
def test_a_campaign_and_its_copies_are_private(tmp_path):
    (tmp_path / "made before").mkdir(0o755)
    for folder in (
        first := make_folder(tmp_path / "new"),
        make_folder(tmp_path / "made before"),
        crowdwise.backup(first, tmp_path / "backup"),
        copy_for_rehearsal(first, tmp_path / "rehearsal"),
    ):
        assert folder.stat().st_mode & 0o777 == 0o700


def test_a_backup_is_made_in_spite_of_a_typo(make_on_each, tmp_path, run):
    campaign = make_on_each()
    worker = Worker(campaign)
    worker.begin()
    worker.answer()
    settings, copy = campaign.folder / "campaign.toml", tmp_path / "copy"
    settings.write_text(settings.read_text().replace("seed = 0", "seed = O"))
    assert "campaign.toml" in run("status", campaign.folder).stderr
    assert run("backup", campaign.folder, "-o", copy).returncode == 0
    text = (copy / "campaign.toml").read_text()
    assert "127.0.0.1" not in text
    (copy / "campaign.toml").write_text(text.replace("seed = O", "seed = 0"))
    assert crowdwise.status(copy).votes == 1


def test_a_mended_file_does_not_wait_for_the_next_retry(make_campaign, monkeypatch):
    monkeypatch.setattr(jobs, "_RETRY_SECONDS", 3600)
    monkeypatch.setattr(jobs, "_POLL_SECONDS", 0.01)
    campaign = make_campaign()
    settings = campaign.folder / "campaign.toml"
    sound = settings.read_text()

    def follow_once(campaign):
        jobs.JOBS[0].run(campaign)
        raise SystemExit

    def keep_running():
        with suppress(SystemExit):
            jobs._keep_running(campaign, jobs.Job("files", jobs.JOBS[0].due, follow_once))

    settings.write_text(sound + "typo")
    threading.Thread(target=keep_running, daemon=True).start()
    eventually(lambda: "files" in failures(campaign))
    settings.write_text(sound.replace("seed = 0", "seed = 7"))
    eventually(lambda: campaign.settings.seed == 7)


def test_an_export_leaves_no_erased_comment_behind_and_spares_the_users_own_file(make_campaign, tmp_path):
    campaign, folder = make_campaign(), tmp_path / "out"
    for comment in ("First secret", "Second secret"):
        worker = Worker(campaign)
        worker.begin()
        worker.answer(comment=comment)
    for format in ("csv", "xlsx"):
        crowdwise.export(campaign, folder, format=format)
    (folder / "comments.tsv").write_text("id\ttext\n1\tA corpus of comments\n")
    crowdwise.erase(campaign, "w1", confirm=lambda question: True, unpaid=True)
    crowdwise.export(campaign, folder)
    assert read_table(folder / "comments.xlsx")["comment"].to_list() == ["Second secret"]
    crowdwise.erase(campaign, "w2", confirm=lambda question: True, unpaid=True)
    crowdwise.export(campaign, folder)
    assert [path.name for path in folder.glob("comments.*")] == ["comments.tsv"]


def test_a_child_ends_with_its_killed_parent_and_has_no_pipe_to_wait_on(tmp_path):
    (tmp_path / "waiter.py").write_text(
        "import os, stat, time\nfrom crowdwise import children\nchildren.end_with_parent()\n"
        "print(stat.S_ISFIFO(os.fstat(0).st_mode), flush=True)\ntime.sleep(120)\nprint('still here')"
    )
    start = "from crowdwise import children\nwith children.child('waiter'): pass"
    path = os.pathsep.join([str(tmp_path), *sys.path])
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-c", start], env=os.environ | {"PYTHONPATH": path}, **pipes
    ) as parent:
        assert parent.stdout.readline().strip() == b"False"
        parent.kill()
        assert parent.stdout.read() == b""


def test_a_hub_that_never_answers_does_not_stall_the_forecast(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setattr(
            "huggingface_hub.constants.ENDPOINT", f"http://127.0.0.1:{silent.getsockname()[1]}"
        )
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DOWNLOAD_TIMEOUT", 0.1)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        with pytest.raises(crowdwise.InputError, match="download failed") as failure:
            SentenceEncoder("example/model").transform(["sun"])
    assert "Timeout" in type(failure.value.__cause__).__name__
