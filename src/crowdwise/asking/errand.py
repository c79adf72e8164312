"""One errand to a model, from the count that the user confirms to the votes and their record."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import polars as pl

from crowdwise.asking.order import KEY, Order, api_key
from crowdwise.asking.output import chance_columns
from crowdwise.asking.pace import Pace
from crowdwise.asking.prompt import Prompt
from crowdwise.asking.sizes import likely_tokens
from crowdwise.core import progress
from crowdwise.core.asked import Asked
from crowdwise.core.confirming import Confirm, insist
from crowdwise.core.errors import InputError
from crowdwise.core.question import Question
from crowdwise.core.wording import counted, listed, quoted, tally
from crowdwise.languages import defaults
from crowdwise.store.journal import Entry, Journal


class Subject(NamedTuple):
    """An item to ask about, with any answer that is `known` from elsewhere than the journal."""

    item: str
    text: str
    context: Mapping[str, str]
    known: Entry | None = None


class Progress(NamedTuple):
    """How many of the `planned` requests are `done`, and the tokens used."""

    done: int
    planned: int
    tokens: int


@dataclass(frozen=True)
class Harvest:
    """What `ask` has got. The counts of items are of all runs with this model and prompt.

    Attributes:
        model: The name that the votes go under.
        refused, unreadable, too_long: Items with no vote, or for `unreadable` none on some question.
        left: Items that a further run would ask about.
        requests, tokens: What this run used.
        capped: Whether a cap ended it.
        output: The file written, if any.
        measured: For a campaign, what it makes of its machine votes, in words.
    """

    model: str
    labelled: int
    refused: int
    unreadable: int
    too_long: int
    left: int
    requests: int
    tokens: int
    capped: bool
    output: Path | None = None
    measured: str = ""

    def __str__(self) -> str:
        lost = tally({"refused": self.refused, "unreadable": self.unreadable, "too long": self.too_long})
        used = f"{counted(self.requests, 'request')} and {counted(self.tokens, 'token')}"
        return (
            f"{quoted(self.model)} has labelled {counted(self.labelled, 'item')}. "
            + f"No vote: {lost}. " * bool(lost)
            + (f"This run used {used}" if self.requests else "This run cost nothing")
            + ("; one more request could have passed the cap." if self.capped else ".")
            + f" Ask again for the other {self.left:,}; no answer is paid for twice." * bool(self.left)
            + f"\n{self.measured}" * bool(self.measured)
            + f"\nWrote {self.output}." * bool(self.output)
        )


def _is_stock(question: Question) -> bool:
    return question.prompt in defaults.ALL and not any(label.definition for label in question.labels)


class Errand:
    """Use it in a `with` block, for which it has the folder's journal. The votes go under `name`."""

    def __init__(
        self, order: Order, prompt: Prompt, items: Iterable[Subject], folder: Path, name: str
    ) -> None:
        self.order, self.prompt, self.name, self.journal = order, prompt, name, Journal(folder)
        self._items = items
        self._again = ("failed", *(("refused", "unreadable", "too_long") if order.retry else ()))

    def __enter__(self) -> Self:
        try:
            if self.journal.path.exists():
                self.journal.claim()
            with progress.step("Counting"):
                self.journal.queue(self._messages())
                self.journal.plan(self._again)
        except BaseException:
            self.journal.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.journal.close()

    def _messages(self) -> Iterator[tuple[str, bytes, str, Entry | None]]:
        """All but the examples, and items just like one: the prompt gives their answers away."""
        prompt = self.prompt
        shown = {prompt.message(each.text, each.context) for each in prompt.examples}
        names = [(name, question.names) for name, question in prompt.form.voted.items()]
        start = hashlib.sha256(json.dumps([self.order.model, prompt.system, names]).encode())
        for item, text, context, known in self._items:
            if (message := prompt.message(text, context)) not in shown:
                key = start.copy()
                key.update(message.encode())
                yield item, key.digest()[:16], message, known

    def question(self) -> str | None:
        """What the user is to confirm. None if there is nothing to send."""
        order, name = self.order, self.name
        (requests, size), whole = self.journal.size(order.max_requests), self.journal.size()[0]
        if not requests:
            return None
        tokens_in, tokens_out = likely_tokens(self.prompt, requests, size)
        known = sum(n for fate, n in self.journal.fates().items() if fate not in (None, *self._again))
        notes = [
            f"The votes go under {quoted(name)}, as those of {quoted(order.model)} were got in another way."
        ] * (name != order.model)
        notes += [
            "The question is still the stock one, and no label has a definition. Write those first, as any "
            "later edit means asking about every item again."
        ] * (not known and all(map(_is_stock, self.prompt.form.voted.values())))
        notes += [f"There are answers on {counted(known, 'item')} already."] * bool(known)
        notes += [f"The cap leaves {whole - requests:,} for later."] * (whole > requests)
        notes += [f"It stops within {counted(order.max_tokens or 0, 'token')}."] * bool(order.max_tokens)
        return " ".join(
            [
                *notes,
                f"This takes {counted(requests, 'request')}, with about {tokens_in:,} tokens in and "
                f"{tokens_out:,} out, or more if the model reasons. Send "
                f"{listed(['the instructions', 'the texts', *[f'the key in {KEY}'] * bool(api_key())])} to "
                f"{quoted(order.model, 200)} at {order.url}?",
            ]
        )

    def carry_out(
        self,
        confirm: Confirm,
        deliver: Callable[[Asked], Path | None],
        watch: Callable[[Progress], bool] = lambda _: True,
    ) -> Harvest:
        """Ask, for as long as `watch` is true, and `deliver` the votes however that ends.

        Then any error is raised, or Ctrl-C's `KeyboardInterrupt`, with what was got in its message.
        """
        pace, problem, miss = Pace(self.order), None, ""
        if question := self.question():
            insist(confirm, question)
            if self.journal.claim():  # Another run may have come and gone while the user was deciding.
                self.journal.plan(self._again)
            problem, miss = self._send(pace, watch)
        fates = self.journal.fates()
        harvest = Harvest(
            self.name,
            *(fates["labelled"], fates["refused"], fates["unreadable"], fates["too_long"]),
            *(fates[None] + fates["failed"], pace.requests, pace.tokens, pace.capped),
        )
        if has_votes := any(page["label"].count() for page in self.votes()):
            harvest = replace(harvest, output=deliver(self._record()))
        if isinstance(problem, KeyboardInterrupt):
            raise KeyboardInterrupt(f"Stopped. {harvest}")
        if isinstance(problem, InputError):
            raise InputError(f"{problem}\n{harvest}" if has_votes else str(problem))
        if problem:
            raise problem
        if not has_votes:
            raise InputError(f"No vote was got. {miss or harvest}")
        return harvest

    def _send(self, pace: Pace, watch: Callable[[Progress], bool]) -> tuple[BaseException | None, str]:
        from crowdwise.asking.run import Run  # Importing `openai` takes a second.
        from crowdwise.asking.server import ModelServer

        planned, shown = self.journal.size(self.order.max_requests)[0], 0
        with (
            closing(ModelServer(self.order, self.prompt)) as server,
            progress.step(f"Asking about {counted(planned, 'item')}", planned) as advance,
        ):

            def go_on(run: Run) -> bool:
                nonlocal shown
                before, shown = shown, run.done
                advance(shown - before)
                return watch(Progress(shown, planned, pace.tokens))

            run = Run(server, self.journal, pace, proven="labelled" in self.journal.fates())
            run.finish(go_on)
        return run.problem, run.last_miss

    def _record(self) -> Asked:
        ways = self.journal.circumstances()
        ways = [way for way in ways if way.fate == "labelled"] or ways
        return Asked(
            self.order.model,
            self.order.url,
            self.prompt.system,
            tuple(example.item for example in self.prompt.examples),
            min(way.day for way in ways),
            max(way.day for way in ways),
            tuple(sorted({way.served for way in ways if way.served})),
            any(way.by_logprobs for way in ways),
            all(way.at_zero for way in ways),
        )

    def votes(self) -> Iterator[pl.DataFrame]:
        """`item`, `question`, `label`, `confidence` and `p_<label>`, a page at a time."""
        questions = self.prompt.form.voted
        columns = {name: [f"p_{label}" for label in question.names] for name, question in questions.items()}
        schema: dict[str, Any] = dict.fromkeys(("item", "question", "label"), pl.String)
        schema |= dict.fromkeys(("confidence", *chance_columns(self.prompt.form)), pl.Float64)
        for page in self.journal.answers():
            rows = [
                {"item": item, "question": name, "label": label, "confidence": confidence}
                | dict(zip(columns[name], chances or (), strict=False))
                for item, votes in page
                for name, (label, confidence, chances) in json.loads(votes).items()
            ]
            yield pl.DataFrame(rows, schema=schema)
