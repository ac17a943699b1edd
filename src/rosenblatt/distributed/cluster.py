"""The connection to a cluster, and its failures in the user's words."""

import logging
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from typing import Any

from distributed import Client, KilledWorker
from distributed.comm.addressing import get_address_host_port
from distributed.comm.core import CommClosedError

from rosenblatt import __version__
from rosenblatt.core.errors import InputError

Future = Any  # of Dask; the value stays on a worker

PATIENCE = 20  # seconds to wait for the scheduler, and then for its first worker


def _open(address: str) -> Client:
    try:
        get_address_host_port(address)
    except ValueError:
        raise InputError(
            f"{address!r} is not a scheduler's address. Give one such as tcp://10.0.0.1:8786."
        ) from None
    try:
        return Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}: {str(error).rstrip('.')}. "
            "Start one with `dask scheduler`, and give the address that it prints."
        ) from error


def _close(client: Client) -> None:
    """Without the traceback that Dask logs if it was trying to reach a lost scheduler."""
    logger = logging.getLogger("distributed.client")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        client.close()
    finally:
        logger.disabled = was_disabled


def _current() -> Any:
    try:
        return Client.current()
    except ValueError:
        raise InputError("There is no Dask cluster. Create a distributed.Client first.") from None


def _check_workers(client: Client) -> None:
    try:
        client.wait_for_workers(1, timeout=PATIENCE)
    except TimeoutError:
        raise InputError(
            "The scheduler has no workers. Start some with `dask worker ADDRESS`."
        ) from None
    for worker, found in client.run(version, "rosenblatt", on_error="return").items():
        if found != __version__ and not isinstance(found, OSError):  # OSError: it has just gone
            has = f"rosenblatt {found}" if isinstance(found, str) else "no rosenblatt"
            raise InputError(f"The worker at {worker} has {has}. Install {__version__} there.")


@contextmanager
def connected(scheduler: str | Client | None) -> Iterator[Client]:
    """A client with workers that can train. It is closed afterwards only if it was opened here."""
    with ExitStack() as stack:
        if isinstance(scheduler, str):
            client = _open(scheduler)
            stack.callback(_close, client)
        else:
            client = scheduler or _current()
        _check_workers(client)
        try:
            yield client
        except KilledWorker as error:
            raise InputError(
                "One task killed several workers in turn, most likely by using all their memory. "
                "Give them a higher --memory-limit or fewer --nthreads."
            ) from error
        except (CancelledError, CommClosedError) as error:
            raise ConnectionError("The scheduler went away, or cancelled the work.") from error


def submit(client: Client, function: Callable[..., Any], *arguments: Any, **where: Any) -> Future:
    """Start a task. Nothing is scattered, so the scheduler can redo whatever a worker loses."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # its advice is to scatter
        return client.submit(function, *arguments, pure=False, **where)


def _itself(value: Any) -> Any:
    return value


def published(client: Client, value: Any) -> Future:
    """Send a value to one worker, from which the others copy it."""
    return submit(client, _itself, value)


def results(futures: list[Future]) -> Iterator[Any]:
    """Fetch the values in order, letting the cluster forget each one as it arrives."""
    futures.reverse()
    while futures:
        yield futures.pop().result()
