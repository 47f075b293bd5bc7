"""Shards on a Ray cluster. Every step is a pure function, so Ray can redo what a worker lost."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from juryrank.errors import JuryError

RETRIES = 10


@contextmanager
def connected() -> Iterator[Any]:
    """Use the program's own Ray session, or the cluster at RAY_ADDRESS, or a private local one."""
    if not find_spec("ray"):
        raise JuryError("the ray engine needs Ray: install juryrank with its 'ray' extra")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    ours = not ray.is_initialized()
    if ours:
        try:
            _start(ray)
        except (ConnectionError, ValueError) as error:
            raise JuryError(f"cannot reach the Ray cluster: {error}") from error
    try:
        yield ray
    except ray.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[-1]
        raise JuryError(f"the Ray cluster could not finish the job: {cause}") from error
    finally:
        if ours:
            ray.shutdown()


@contextmanager
def on_loopback() -> Iterator[None]:
    """On Linux, Ray listens on every interface, even if given 127.0.0.1, unless this is off."""
    from unittest.mock import patch

    with (
        patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
    ):
        yield


def _start(ray: Any) -> None:
    quiet = {"log_to_driver": False, "logging_level": logging.ERROR}
    if os.environ.get("RAY_ADDRESS"):
        ray.init(**quiet)
    else:
        with on_loopback():
            ray.init("local", include_dashboard=False, **quiet)


class OnRay:
    """Shard i stays on node i for as long as that node lives, so that its data moves only once."""

    def __init__(self, ray: Any) -> None:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        self._ray = ray
        task = ray.remote(max_retries=RETRIES)(_call)
        self._slots = [
            task.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], True))
            for node in ray.nodes()
            if node["Alive"]
            for _ in range(int(node["Resources"].get("CPU", 0)))
        ] or [task]

    @property
    def workers(self) -> int:
        return len(self._slots)

    def put(self, value: Any) -> Any:
        return self._ray.put(value)

    def get(self, handle: Any) -> Any:
        return self._ray.get(handle)

    def apply(self, function: Callable[..., Any], calls: Sequence[Sequence[Any]]) -> list[Any]:
        return [
            self._slots[shard % self.workers].remote(function, *handles)
            for shard, handles in enumerate(calls)
        ]


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)
