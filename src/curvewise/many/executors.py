"""Sends batches of curves to processes or to a Dask cluster, and outlives the loss of a worker."""

import signal
import sys
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from numbers import Integral
from typing import Any

from curvewise._progress import tracked
from curvewise.exceptions import InputError
from curvewise.many.job import Curve, Job, Outcome

Finished = Generator[tuple[int, Outcome], None, None]  # each curve's place, in any order

_BATCH, _BATCH_ROWS = 32, 50_000  # the most curves and rows in a task
_FEW_ROWS = 2000  # fewer are fitted before a process could start
_AHEAD = 2  # batches handed out at a time, for each worker
_DIED = Outcome(error="The process that was fitting it died, perhaps for lack of memory.")


def outcomes(job: Job, curves: Sequence[Curve], n_jobs: int | None) -> Finished:
    """Fits every curve, with progress on a terminal."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of workers, or -1 for all, not {n_jobs!r}.")
    job.check(max(curves, key=lambda curve: len(curve["y"])))
    with closing(_spread(job, curves, n_jobs)) as finished:
        yield from tracked(finished, "Fitting", len(curves))


def _spread(job: Job, curves: Sequence[Curve], n_jobs: int | None) -> Finished:
    import joblib  # type: ignore[import-untyped]

    backend, configured = joblib.parallel.get_active_backend()
    client = getattr(backend, "client", None) or _active_client()
    if client is not None and n_jobs != 1:
        return _on_cluster(job, curves, client)
    few = sum(len(curve["y"]) for curve in curves) < _FEW_ROWS
    workers = joblib.effective_n_jobs(n_jobs or configured or (1 if few else -1))
    if n_jobs == 1 or min(workers, len(curves)) == 1:
        return ((j, job.run([curve], in_parallel=False)[0]) for j, curve in enumerate(curves))
    return _on_cores(job, curves, min(workers, len(curves)), backend)


def _active_client() -> Any:
    if "distributed" in sys.modules:  # without it there can be none
        with suppress(ValueError):
            return sys.modules["distributed"].Client.current()
    return None


def _batches(curves: Sequence[Curve], workers: int) -> list[list[int]]:
    """Large enough to be worth sending, and small enough to share out evenly."""
    size = min(len(curves) // (8 * workers), _BATCH)
    batches: list[list[int]] = []
    rows = _BATCH_ROWS
    for place, curve in enumerate(curves):
        rows += len(curve["y"])
        if rows >= _BATCH_ROWS or len(batches[-1]) >= size:
            batches.append([])
            rows = len(curve["y"])
        batches[-1].append(place)
    return batches


def _task(job: Job, places: list[int], curves: list[Curve]) -> list[tuple[int, Outcome]]:
    return list(zip(places, job.run(curves), strict=True))


def _on_cores(job: Job, curves: Sequence[Curve], workers: int, backend: Any) -> Finished:
    """When a process dies, the curves that were under way are tried again one at a time."""
    import joblib

    death = joblib.externals.loky.process_executor.TerminatedWorkerError
    settings: dict[str, Any] = {"batch_size": 1, "pre_dispatch": _AHEAD * workers}
    if backend.supports_return_generator:
        settings["return_as"] = "generator_unordered"
    if isinstance(backend, joblib.parallel.LokyBackend):  # Ctrl-C is for this process to handle
        settings |= {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}

    def run(batches: list[list[int]]) -> Finished:
        tasks = (joblib.delayed(_task)(job, b, [curves[j] for j in b]) for b in batches)
        for finished in joblib.Parallel(workers, max_nbytes=None, **settings)(tasks):
            yield from finished

    job.warm_cache()
    batches, done = _batches(curves, workers), set()
    while batches:
        with suppress(death):
            for place, outcome in run(batches):
                done.add(place)
                yield place, outcome
        left = [batch for batch in batches if batch[0] not in done]
        suspects, batches = left[: _AHEAD * workers], left[_AHEAD * workers :]
        for place in (place for batch in suspects for place in batch):
            try:
                yield from run([[place]])
            except death:
                yield place, _DIED


def _on_cluster(job: Job, curves: Sequence[Curve], client: Any) -> Finished:
    """The curves travel inside their tasks, so the scheduler can redo whatever a lost worker held.
    joblib would scatter them, and data that were scattered are lost with their worker."""
    distributed = sys.modules["distributed"]
    threads = client.nthreads()
    hosts = {distributed.comm.get_address_host(address) for address in threads}
    anywhere = {"pure": False, "allow_other_workers": True}
    client.gather([client.submit(job.warm_cache, workers=[h], **anywhere) for h in hosts], "skip")
    sent: dict[Any, list[int]] = {}

    def send(batch: list[int]) -> Any:
        future = client.submit(_Batch(job, batch, [curves[j] for j in batch]), pure=False)
        sent[future] = batch
        return future

    try:
        batches = _batches(curves, sum(threads.values()) or 1)
        waiting = distributed.as_completed(list(map(send, batches)), loop=client.loop)
        for future in waiting:
            try:
                yield from future.result()
            except distributed.KilledWorker:
                if len(sent[future]) == 1:
                    yield sent[future][0], _DIED
                else:
                    waiting.update([send([place]) for place in sent[future]])
            del sent[future]
    finally:
        if sent:
            client.cancel(list(sent))


class _Batch:
    """A task that Dask passes on whole, without searching its arguments for other tasks."""

    __name__ = "curvewise-fit"

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __call__(self) -> list[tuple[int, Outcome]]:
        return _task(*self.arguments)
