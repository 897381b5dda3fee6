"""Jobs that run one at a time, in the order in which they came."""

import atexit
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from alice_viz.exceptions import NO_MEMORY, InputError
from alice_viz.execution.jobs import Job

MOST_WAITING = 32


@dataclass(eq=False)
class Turn:
    """A place in a queue. It has its ``job`` once that has started, or else a ``refusal`` that says why it cannot."""

    job: Job | None = None
    refusal: str | None = None
    cancelled: bool = False
    ended: threading.Event = field(default_factory=threading.Event)

    @property
    def succeeded(self) -> bool:
        return self.job is not None and self.job.succeeded

    @property
    def error(self) -> str:
        return self.job.error if self.job else self.refusal or "It was cancelled."


class JobQueue:
    """It has a thread only while it has work, and keeps nothing of a turn that has ended."""

    def __init__(self) -> None:
        self._turns: dict[Turn, tuple[Callable[[], Job], Callable[[], None]]] = {}
        self._lock = threading.Lock()

    def add(self, start: Callable[[], Job], tidy: Callable[[], None]) -> Turn:
        """``start`` is called when its turn comes, and ``tidy`` when that has ended in whatever way."""
        turn = Turn()
        with self._lock:
            if len(self._turns) > MOST_WAITING:
                raise InputError(f"The queue is full: {MOST_WAITING} jobs are waiting. Try again when some have ended.")
            self._turns[turn] = (start, tidy)
            if len(self._turns) == 1:
                threading.Thread(target=self._work, args=(turn,), daemon=True).start()
        return turn

    def ahead_of(self, turn: Turn) -> int:
        with self._lock:
            return list(self._turns).index(turn) if turn in self._turns else 0

    def cancel(self, turn: Turn) -> None:
        """Take it out of the queue, or stop its job. Returns when it has been tidied up."""
        with self._lock:
            if turn not in self._turns:
                return
            turn.cancelled = True
            waiting = None if turn is next(iter(self._turns)) else self._turns.pop(turn)
        if waiting:
            waiting[1]()
            turn.ended.set()
        elif turn.job:
            turn.job.cancel()
        turn.ended.wait()

    def cancel_all(self) -> None:
        """From the last on, so that none starts meanwhile."""
        with self._lock:
            turns = list(self._turns)
        for turn in reversed(turns):
            self.cancel(turn)

    def _work(self, first: Turn) -> None:
        turn: Turn | None = first
        while turn:
            start, tidy = self._turns[turn]
            try:
                self._run(turn, start)
            finally:
                tidy()
                with self._lock:
                    del self._turns[turn]
                    turn.ended.set()
                    turn = next(iter(self._turns), None)

    def _run(self, turn: Turn, start: Callable[[], Job]) -> None:
        try:
            job = turn.job = start()
        except MemoryError:
            turn.refusal = NO_MEMORY
        except Exception as error:  # the jobs behind it must still get their turns
            turn.refusal = f"Its process could not be started ({error}). Try again."
        else:
            atexit.register(self.cancel_all)  # after the job's own handler, and so called before it
            if turn.cancelled:
                job.cancel()
            job.join()
            atexit.unregister(self.cancel_all)
