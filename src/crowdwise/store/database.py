"""Connections and transactions, on SQLite or PostgreSQL."""

import threading
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, TypeVar

import filelock
from sqlalchemy import URL, Connection, create_engine, event, exc, make_url

from crowdwise.core.errors import InputError, missing_extra

Db = Connection
T = TypeVar("T")

_FIRST_TURN, _TURN_SECONDS = 100, 0.03
FILE_NAME = "campaign.db"
_PATIENCE_SECONDS = 30
_LOG_BYTES, _LOG_GROWTH = 16 << 20, 1.1
_WRITE_LOCK = 0x63726F7764  # PostgreSQL's advisory locks are named by number, within one database.


class UnavailableError(OSError):
    """The database could not be reached or written. The transaction may be tried again."""


def _prepare_sqlite(connection: Any, _: Any) -> None:
    connection.isolation_level = None  # We say BEGIN ourselves.
    # FULL: a commit returns only once it is on disk, so an acknowledged answer survives a power cut.
    # macOS needs fullfsync for that too, or the drive keeps the commit in its own cache.
    durable = ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "foreign_keys=ON")
    own_checkpoints = ("wal_autocheckpoint=0", f"journal_size_limit={_LOG_BYTES}")
    for pragma in (*durable, *own_checkpoints, "cache_size=-8000"):
        connection.execute(f"PRAGMA {pragma}")


def _postgres_url(text: str) -> URL:
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
        raise InputError('"database" must be a URL like postgresql://user@host/name.')
    return url.set(drivername="postgresql+psycopg")


class Database:
    """A campaign's database: the SQLite file in `folder`, or the PostgreSQL database at `url`.

    Writers take turns, across threads, processes and machines. Every rule that is checked inside `write`
    therefore still holds at the commit, which is what makes the vote cap and the budget hard.
    """

    def __init__(self, folder: Path, url: str | None = None) -> None:
        self.folder = folder
        self.is_sqlite = url is None
        self.name = str(folder / FILE_NAME)
        self._log, self._tried_at = folder / f"{FILE_NAME}-wal", 0
        self._turn: AbstractContextManager[Any] = nullcontext()
        if url is None:
            self.engine = create_engine(
                URL.create("sqlite", database=self.name),
                connect_args={"timeout": _PATIENCE_SECONDS},
                max_overflow=-1,
                pool_use_lifo=True,  # A connection loses its page cache whenever another has written.
                hide_parameters=True,
            )
            event.listen(self.engine, "connect", _prepare_sqlite)
            self._turn = threading.Lock()  # SQLite would have waiting threads sleep and poll.
            return
        address = _postgres_url(url)
        self.name = address.set(drivername="postgresql").render_as_string(hide_password=True)
        try:
            self.engine = create_engine(address, connect_args={"connect_timeout": 5}, hide_parameters=True)
        except ModuleNotFoundError:
            raise missing_extra("postgres", "PostgreSQL") from None

    @contextmanager
    def outside_transaction(self) -> Iterator[Db]:
        try:
            with self.engine.connect() as db:
                yield db
        except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError) as error:
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            raise UnavailableError(f"The database {self.name} is not available: {cause}") from error

    @contextmanager
    def read(self) -> Iterator[Db]:
        """One consistent view, which does not hold writers up."""
        with self.outside_transaction() as db:
            db.exec_driver_sql(
                "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY"
            )
            yield db

    @contextmanager
    def write(self) -> Iterator[Db]:
        """One transaction, committed when the block ends without an error. Keep it short: others wait."""
        with self._turn, self.outside_transaction() as db:
            if self.is_sqlite and self._log_is_full():
                self._checkpoint(db)
            db.exec_driver_sql(
                "BEGIN IMMEDIATE" if self.is_sqlite else f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})"
            )
            yield db
            db.commit()

    def _log_is_full(self) -> bool:
        """SQLite cuts the file back to `journal_size_limit` whenever it starts the log afresh.

        A long read keeps it from that, and each vain try costs as much as the log is long. So the next waits.
        """
        size = 0
        with suppress(FileNotFoundError):
            size = self._log.stat().st_size
        if size <= _LOG_BYTES:
            self._tried_at = 0
        elif not self._tried_at <= size < _LOG_GROWTH * self._tried_at:
            self._tried_at = size
            return True
        return False

    def _checkpoint(self, db: Db) -> None:
        """Copy SQLite's log into the main file, while `db` holds the write lock.

        SQLite's own checkpoints run without that lock. Up to 3.51.2, one that starts just as another
        connection's commit resets the log can lose later commits: sqlite.org/wal.html#walresetbug.
        """
        with self.sole_runner("checkpoint") as ours, self.outside_transaction() as other:
            if ours:
                db.exec_driver_sql("BEGIN IMMEDIATE")
                other.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").close()
                db.rollback()  # Only a transaction that begins after the checkpoint can reset the log.

    def rewrite_file(self) -> None:
        """Rebuild a SQLite file and empty its log, so that neither keeps anything that was deleted."""
        # TRUNCATE goes on without the write lock if that stays busy. It is safe all the same while no other
        # checkpoint runs, as a commit can reset the log only after one.
        with self.sole_runner("checkpoint", _PATIENCE_SECONDS) as ours, self.outside_transaction() as db:
            db.exec_driver_sql("VACUUM")
            if not ours or db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise UnavailableError(f"{self.name} is being read, so its log could not be emptied.")

    @contextmanager
    def sole_runner(self, job: str, patience: float = 0) -> Iterator[bool]:
        """Whether this process alone may run `job` now, or on SQLite within `patience` seconds.

        A process that dies loses the claim at once.
        """
        if self.is_sqlite:
            lock = filelock.FileLock(self.folder / f".{job}.lock", timeout=patience)
            try:
                lock.acquire()
            except filelock.Timeout:
                yield False
                return
            try:
                yield True
            finally:
                lock.release()
            return
        with self.outside_transaction() as db:
            number = zlib.crc32(job.encode())
            yield bool(db.exec_driver_sql(f"SELECT pg_try_advisory_xact_lock({number})").scalar())

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Keep every other process out of a SQLite file. Refused while another one has it open."""
        self.engine.dispose()  # The pool will now hold one connection, which keeps the lock.
        try:
            with self.outside_transaction() as db:
                for statement in (
                    "PRAGMA busy_timeout=0",
                    "PRAGMA locking_mode=EXCLUSIVE",
                    "BEGIN EXCLUSIVE",
                ):
                    db.exec_driver_sql(statement)
        except UnavailableError:
            raise InputError(f"{self.name} is in use. Stop `crowdwise serve` first.") from None
        try:
            yield
        finally:
            self.engine.dispose()

    def close(self) -> None:
        self.engine.dispose()


def in_turns(rows: Sequence[T]) -> Iterator[Sequence[T]]:
    """Slices of a long piece of writing, with a pause after each in which the server can store answers.

    Each slice is sized from how long the last took, so that workers wait little on a slow machine too.
    """
    start, size = 0, _FIRST_TURN
    while start < len(rows):
        began = time.perf_counter()
        yield rows[start : start + size]
        took, start = time.perf_counter() - began, start + size
        size = max(_FIRST_TURN // 2, min(2 * size, 2000, int(size * _TURN_SECONDS / took)))
        if start < len(rows):
            time.sleep(min(took, 2 * _TURN_SECONDS))
