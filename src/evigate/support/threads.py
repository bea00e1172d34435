"""Between blocking code and the event loop, without ever waiting for something that hangs."""

from __future__ import annotations

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import Future
from typing import Any, TypeVar

_T = TypeVar("_T")


def start_thread(work: Callable[[], _T]) -> Future[_T]:
    """A daemon, unlike a pool's worker: if it hangs, it blocks neither other work nor exit."""
    future: Future[_T] = Future()

    def target() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except (SystemExit, StopIteration) as error:  # neither can cross into a coroutine
                future.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                future.set_exception(error)

    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(target,), daemon=True, name="evigate").start()
    return future


async def in_thread(work: Callable[[], _T]) -> _T:
    return await asyncio.wrap_future(start_thread(work))


async def call_user_code(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)

    def call() -> Any:
        value = function(*args, **kwargs)
        return list(value) if inspect.isgenerator(value) else value

    value = await in_thread(call)
    return await value if inspect.isawaitable(value) else value


async def within(seconds: float, work: Coroutine[Any, Any, _T]) -> _T:
    """Like `asyncio.wait_for`, but it does not wait for `work` to accept its cancellation."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.sleep(0)  # what needs no waiting needs no timer
        if not task.done():
            await asyncio.wait([task], timeout=max(seconds, 0))
        if not task.done():
            raise TimeoutError(f"no reply within {seconds:g} s")
        if task.cancelled():
            raise RuntimeError("it cancelled itself")
        return task.result()
    finally:
        task.cancel()


async def side_by_side(work: Iterable[Coroutine[Any, Any, _T]]) -> list[_T]:
    """All of it runs to its end, so that nothing is left in flight; then the first error is raised."""
    tasks = [asyncio.ensure_future(each) for each in work]
    await asyncio.gather(*tasks, return_exceptions=True)
    return [task.result() for task in tasks]


def run_sync(work: Coroutine[Any, Any, _T]) -> _T:
    """Run `work` to its end, even from a notebook, where a loop is running already."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return start_thread(lambda: run_sync(work)).result()
    loop = asyncio.new_event_loop()
    try:
        return loop.run_until_complete(work)
    finally:
        if leftovers := asyncio.all_tasks(loop):  # after Ctrl-C, they record their interruption
            for task in leftovers:
                task.cancel()
            loop.run_until_complete(asyncio.wait(leftovers, timeout=2))
        loop.run_until_complete(loop.shutdown_asyncgens())
        loop.close()
