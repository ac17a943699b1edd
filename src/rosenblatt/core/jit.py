"""The one way in which this package compiles a function."""

import logging
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, cast, overload

import numba
from numba.core.caching import FunctionCache

# Enough freedom to vectorise a sum. Full fastmath would also assume that NaN never occurs.
REORDER = {"reassoc", "contract"}
# Loops fill their callers' buffers, so they need no reference counts.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
# For `numba.extending.overload`, which compiles without this module's decorator.
HELPER_OPTIONS = {**_OPTIONS, "fastmath": REORDER, "forceinline": True}


@cache
def _source_stamp(folder: Path) -> int:
    """A checksum of the code that a loop in `folder` may have inlined."""
    sources = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return zlib.crc32(b"".join(source.read_bytes() for source in sources))


class _FolderCache(FunctionCache):  # type: ignore[misc]
    """Numba watches only a function's own file, and so keeps stale copies of its helpers."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        folder = Path(self._py_func.__code__.co_filename).parent
        return super()._index_key(signature, codegen), _source_stamp(folder)

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # The base class first imports the whole compiler (0.3 s), which cached code never calls.
        try:
            compiled = self._load_overload(signature, target_context)
        except Exception:  # it is cut short, or names a class of an earlier release
            compiled = None
            with suppress(OSError):
                self.flush()
        # Processes that save at the same moment can leave one signature's code under another.
        if compiled is not None and compiled.signature.args != tuple(signature):
            compiled = None
        if compiled is None:
            logging.getLogger(__name__).info("compiling %s", self._py_func.__name__)
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # a full disk or a damaged index costs the cache, not the run
            super().save_overload(signature, compiled)


@overload
def jit[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def jit[Function: Callable[..., Any]](
    *, reorder: bool = False, helper: bool = False
) -> Callable[[Function], Function]: ...
def jit(function: Any = None, /, *, reorder: bool = False, helper: bool = False) -> Any:
    """Compile on first call, release the GIL, and cache on disk where a folder is writable.

    `reorder` lets sums vectorise. A `helper` is called only by other compiled functions, from
    its own folder or from `core`; it skips the Python wrapper, which halves its compile time.
    """
    if function is None:
        return partial(jit, reorder=reorder, helper=helper)
    compiled = numba.njit(
        function,
        fastmath=REORDER if reorder else False,
        no_cpython_wrapper=helper,
        forceinline=helper,
        **_OPTIONS,
    )
    if not helper:
        with suppress(RuntimeError):  # raised when no cache folder is writable
            compiled._cache = _FolderCache(function)
    return cast(Any, compiled)
