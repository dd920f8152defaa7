"""One process's turn at a run: taking the lease, doing the work, and handing back the result."""

import asyncio
import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial

from earnest.core.errors import no_such_run
from earnest.core.events import Ended, Event, Started
from earnest.core.limits import Limits
from earnest.core.redaction import Redactor
from earnest.core.result import Reason, Result, Status
from earnest.core.store import Fenced, Lease, RunKey, Store, StoreError
from earnest.phases.remember.learning import learn
from earnest.phases.review.checks import typed
from earnest.run.run import Control, Run
from earnest.run.settings import Settings
from earnest.run.trips import SharedTrip
from earnest.run.writer import Writer, hand_over, off_loop, read_events
from earnest.runtime import opening
from earnest.runtime.opening import Job, MakeDeps
from earnest.runtime.questions import can_be_answered, run_that_asks
from earnest.runtime.supervisor import GRACE_SECONDS, Supervisor
from earnest.runtime.work import cut_off, failed, take_to_its_end
from earnest.state.outcome import result_of, stopped
from earnest.state.state import State
from earnest.support.calling import Contained, discard_outcome, in_thread
from earnest.support.errors import UsageError
from earnest.support.text import hide_before_cutting

_CLAIM_POLL_SECONDS = 0.1
_BLOCKED_SECONDS = 0.25
"""An event loop that is this late in giving up on a session is taken to be blocked."""


@dataclass
class Session:
    """A job, with all that is needed to do it. It is used once."""

    settings: Settings
    limits: Limits
    make_deps: MakeDeps | None
    store: Store
    key: RunKey
    job: Job
    control: Control = field(default_factory=Control)
    _supervisor: Supervisor | None = None
    _lease: Lease | None = None
    _writer: Writer | None = None
    _earlier_end: Ended | None = None
    """How the run had ended before this session resumed it."""
    _result: Result | None = None
    """It is set before the session tidies up, which may be cut short."""

    async def result(self) -> Result:
        """Do the job. If the caller's task is cancelled, the run is first stopped in good order."""
        work = asyncio.ensure_future(self.hold())
        interruption = None
        while not work.done():
            try:
                with _shielded() if interruption else nullcontext():
                    await asyncio.wait([work])
            except asyncio.CancelledError as error:
                if not interruption:
                    self.control.cancel()
                interruption = error
        if interruption:
            discard_outcome(work)
            raise interruption
        return work.result()

    async def hold(self) -> Result:
        """As `result`, except that a cancelled task leaves the run open, for another process to take up."""
        self._supervisor = Supervisor(self.control, self.limits.updated(self.job.limits).seconds)
        work = asyncio.ensure_future(self._claim_and_work(self._supervisor))
        if await self._supervisor.wait_out(work):
            return work.result()
        work.add_done_callback(discard_outcome)
        work.cancel()
        return self._result_so_far()

    def result_if_blocked(self) -> Result | None:
        """For another thread: the result, if the event loop has failed to hand it back in time."""
        if self._supervisor and self._supervisor.grace_left < -_BLOCKED_SECONDS:
            return self._result_so_far()
        return None

    async def _claim_and_work(self, supervisor: Supervisor) -> Result:
        """Only a caller's mistake raises."""
        try:
            with Contained():
                self._result = await self._wait_or_work(supervisor)
        except UsageError:
            raise
        except StoreError as error:
            self._result = self._store_failure(error)
        except Exception as error:
            state = self._state()
            self._result = self._result_of(state, failed(state, error, Redactor(self.key.run_id)))
        finally:
            supervisor.stop()
            released = self._let_go()
            await asyncio.wait([released], timeout=max(supervisor.grace_left, GRACE_SECONDS))
        if self._writer:
            await self._writer.watchers.finish()
        return self._result

    async def _wait_or_work(self, supervisor: Supervisor) -> Result:
        """Become the run's writer. While another process is, wait, and then hand back its result."""
        if not self.control.has_own_loop:
            await in_thread(partial(opening.check_size, self.job.task, self.job.inputs, self.job.labels))
        if self.job.may_answer:
            asking = await self._claim_the_run_that_asks()
            if asking:
                return await self._work(asking, supervisor)
        if self.job.task is not None and await _first_claims.join(self.store, self):
            return await self._work(None, supervisor)
        has_waited = False
        while not await off_loop(self.store, self._claim):
            must_stop = self.control.cancels or supervisor.time_left <= 0
            if must_stop or not has_waited:
                state = await self._load()
                if state and must_stop:
                    return self._result_of(state, self._tired_of_waiting(state))
                has_waited = state is not None and not state.ended
            await asyncio.sleep(_CLAIM_POLL_SECONDS)
        state = await self._load()
        if state and state.ended and (has_waited or opening.is_settled(state, self.settings, self.job)):
            return await self._stored_result(state, state.ended)
        return await self._work(state, supervisor)

    async def _claim_the_run_that_asks(self) -> State | None:
        """If the conversation is paused on a question, resume that run, with the task as the answer."""
        key, job = self.key, self.job
        assert job.conversation
        asking = await off_loop(
            self.store, run_that_asks, self.store, key.scope, job.conversation, self.settings
        )
        if not asking:
            return None
        self.key = asking
        self.job = Job(limits=job.limits, deps=job.deps, answer=job.task)
        if await off_loop(self.store, self._claim):
            state = await self._load()
            if state and can_be_answered(asking, state, self.settings):
                return state
            await off_loop(self.store, self._release)
        # Something else has answered it first, so the task starts a turn after all.
        self.key, self.job, self._lease = key, job, None
        return None

    def _claim(self) -> Lease | None:
        self._lease = self.store.claim(self.key)
        return self._lease

    @staticmethod
    def claim_if_new(store: Store, sessions: list["Session"]) -> list[Lease | None]:
        """Claim each session's run if it does not exist yet, and so has no events to load."""
        leases = store.claim_new([session.key for session in sessions])
        for session, lease in zip(sessions, leases, strict=True):
            session._lease = lease
        return leases

    def _let_go(self) -> asyncio.Future[bool]:
        """Release the run, even if nobody waits for that."""
        if self._writer and self._writer.is_stored:
            released = _releases.join(self.store, self._writer.lease)
            released.add_done_callback(discard_outcome)
            return released
        return hand_over(self.store, self._release)  # It must not overtake a claim or a commit that hangs.

    def _release(self) -> bool:
        if self._lease:
            self.store.release(self._lease)
        return True

    async def _load(self) -> State | None:
        events = await off_loop(self.store, read_events, self.store, self.key)
        if not events:
            return None
        return await in_thread(partial(self._checked_state, events))

    def _checked_state(self, events: list[Event]) -> State:
        state = State.fold(events)
        opening.check_same_job(self.key.run_id, state, self.job, Redactor(self.key.run_id).hide_in)
        return state

    async def _stored_result(self, state: State, ended: Ended) -> Result:
        self._result = self._result_of(state, ended)
        if ended.status is not Status.PAUSED:
            # Whoever still asks for this run would make its writes again if it were pruned.
            with suppress(StoreError):
                await off_loop(self.store, self.store.touch, self.key)
        return self._result

    async def _work(self, state: State | None, supervisor: Supervisor) -> Result:
        """Start or resume the run, and take it to its end."""
        job = self.job
        if not state and job.task is None:
            raise no_such_run(self.key.run_id)
        limits = self.limits.updated(job.limits)
        labels = job.labels
        if state:
            limits = state.ledger.limits.updated(job.limits)
            labels = state.started.labels
            self._earlier_end = state.ended
        opening.check_priced(self.settings, limits, {**labels, **job.labels})

        assert self._lease
        writer = self._writer = Writer(self.store, self._lease, state, supervisor.clock)
        writer.on_event = self.control.on_event or writer.on_event
        writer.watchers.add("", self.settings.hooks)
        hide_before_cutting.set(writer.redactor.hide)
        supervisor.follow(writer, limits.seconds)
        run = Run(self.settings, writer, self.control, job.deps, job.inputs)

        async def make_deps() -> None:
            if job.deps is None and self.make_deps:
                run.deps = await opening.made_deps(self.make_deps, self.key.scope or None, labels)

        ended = await take_to_its_end(run, job, limits, supervisor, prepare=make_deps)
        self._result = self._result_of(run.state, ended)
        await learn(run)
        return self._result

    def _tired_of_waiting(self, state: State) -> Ended:
        elsewhere = "another process is still running it."
        if self.control.cancels:
            return stopped(state, Reason.CANCELLED, f"The wait was cancelled; {elsewhere}")
        return stopped(state, Reason.TIME, f"The wait reached the time limit; {elsewhere}")

    def _store_failure(self, error: StoreError) -> Result:
        what = "It stopped before its next effect"
        if isinstance(error, Fenced):
            what = "Another process has taken it over"
        elif not (self._writer and self._writer.has_begun):
            what = "It could not begin"
        state = self._state()
        return self._result_of(state, stopped(state, Reason.JOURNAL, f"{what}: {error}"))

    def _result_so_far(self) -> Result:
        """The result of a session that is no longer waited for. It is `stopped`, unless its end is stored."""
        if self._result:
            return self._result
        if not self._writer:
            return self._store_failure(StoreError("The store did not answer in time."))
        state = self._state()
        if not state.ended or state.ended is self._earlier_end:
            return self._result_of(state, cut_off(state, self.control))
        if state.ended.status is Status.STOPPED or self._writer.is_stored:
            return self._result_of(state, state.ended)
        return self._store_failure(StoreError("The store did not confirm its end in time."))

    def _state(self) -> State:
        """The run's state, or an empty one if it has not begun."""
        if self._writer and self._writer.has_begun:
            return self._writer.state
        limits = self.limits.updated(self.job.limits)
        return State.fold([Started(task=self.job.task or "", model="", limits=limits)])

    def _result_of(self, state: State, ended: Ended) -> Result:
        output = None
        if self.settings.output and ended.output is not None:
            try:
                output = typed(self.settings.output, ended.answer)
            except ValueError as error:
                raise UsageError(
                    f"The answer of run {self.key.run_id} does not fit this agent's output type ({error}); "
                    "use the type that it was run with, or a new run_id."
                ) from error
        return result_of(self.key.run_id, state, ended, output)


def _release_all(store: Store, leases: list[Lease]) -> list[bool]:
    store.release_all(leases)
    return [True] * len(leases)


_first_claims = SharedTrip(Session.claim_if_new)
_releases = SharedTrip(_release_all)


def _shielded() -> AbstractContextManager[object]:
    """anyio repeats one cancellation at every await, which would make waiting a busy loop."""
    return sys.modules["anyio"].CancelScope(shield=True) if "anyio" in sys.modules else nullcontext()
