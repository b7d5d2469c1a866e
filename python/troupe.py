"""Healing for programs that use mpi4py. docs/healing.md describes it.

    def body(comm):
        state = troupe.keep("state", {"step": 0})
        ...
        troupe.checkpoint()

    troupe.heal(body)
"""

import ctypes
import gc
import io
import os
import pickle
import weakref
from typing import Any, Callable, Dict, List, Optional, TypeVar, Union

from mpi4py import MPI

__all__ = ["heal", "keep", "keep_shared", "keep_block", "checkpoint"]

Value = TypeVar("Value")

# A symbol is also sought in the libraries that mpi4py needs, whichever ABI they have.
_library = ctypes.CDLL(MPI.__file__)
if not hasattr(_library, "troupe_heal"):
    raise ImportError("mpi4py has loaded another MPI than Troupe: start the program with Troupe's mpiexec")


def _call(function: str, *arguments: Any) -> None:
    code = getattr(_library, function)(*arguments)
    if code != MPI.SUCCESS:
        raise MPI.Exception(code)


def _keep_memory(function: str, name: str, address: int, *sizes: int) -> None:
    if "\0" in name:
        raise ValueError(f"the name {name!r} has a null character")
    _call(function, name.encode(), ctypes.c_void_p(address), *map(ctypes.c_size_t, sizes))


class _Array:
    """A numpy array, which is restored in place."""

    def __init__(self, function: str, name: str, array: Any, *offset: int) -> None:
        if not array.flags.writeable:
            raise ValueError(f"{name!r} is read-only, so it cannot be restored")
        self.value = array
        self._dense = array if array.flags.c_contiguous else array.copy(order="C")
        _keep_memory(function, name, self._dense.ctypes.data, self._dense.nbytes, *offset)
        if self._dense is not array:
            array[...] = self._dense

    def prepare(self) -> None:
        if self._dense is not self.value:
            self._dense[...] = self.value


class _Pickle:
    """Any other object. Its pickle's length is kept under a name of its own."""

    def __init__(self, function: str, name: str, value: Any, comm: Optional[Any]) -> None:
        self.value = value
        self._function, self._name, self._comm = function, name, comm
        self._length = ctypes.c_uint64(0)
        _keep_memory(function, f"{name}\x01length", ctypes.addressof(self._length), 8)
        self._bytes = ctypes.create_string_buffer(self._length.value)
        self._name_bytes()
        if self._length.value > 0:
            self.value = _updated(value, pickle.loads(self._bytes.raw))

    def _name_bytes(self) -> None:
        _keep_memory(self._function, self._name, ctypes.addressof(self._bytes), len(self._bytes))

    def prepare(self) -> None:
        pickled = pickle.dumps(self.value)
        # Equal objects, such as sets, may have different pickles.
        if self._comm is not None:
            pickled = self._comm.bcast(pickled)
        self._length.value = len(pickled)
        self._bytes = ctypes.create_string_buffer(pickled, len(pickled))
        self._name_bytes()


def _has_only_attributes(value: Any) -> bool:
    """False for slots, and for the state of a built-in or compiled base class."""
    return hasattr(value, "__dict__") and type(value).__basicsize__ == _Pickle.__basicsize__


def _updated(given: Any, saved: Any) -> Any:
    """Puts the saved state into the given object where that can be done, since others may refer to it."""
    if type(given) is not type(saved):
        return saved
    if type(given) in (dict, set):
        given.clear()
        given.update(saved)
    elif type(given) in (list, bytearray):
        given[:] = saved
    elif given is not saved and _has_only_attributes(given):
        vars(given).clear()
        vars(given).update(vars(saved))
    else:
        return saved
    return given


def _is_array(value: Any) -> bool:
    kind = type(value)
    return kind.__module__ == "numpy" and kind.__name__ == "ndarray" and not value.dtype.hasobject


class _Run:
    def __init__(self) -> None:
        self.comm = MPI.Intracomm()
        self.kept: Dict[str, Union[_Array, _Pickle]] = {}
        self._files = weakref.WeakSet(each for each in gc.get_objects() if issubclass(type(each), io.IOBase))

    def flush_files(self) -> None:
        for file in list(self._files):
            try:
                is_open_for_writing = not file.closed and file.writable()
            except ValueError:  # It has been detached from its buffer.
                continue
            if is_open_for_writing:
                file.flush()


_run: Optional[_Run] = None


def _running() -> _Run:
    if _run is None:
        raise RuntimeError("this is not the body of troupe.heal")
    return _run


def heal(
    body: Callable[[Any], Value],
    *,
    copies: Optional[int] = None,
    directory: "Union[str, os.PathLike[str], None]" = None,
    shrink: bool = False,
) -> Value:
    """Runs body(comm) until all ranks have returned from it in one attempt, and gives its result."""
    global _run
    if _run is not None:
        raise RuntimeError("troupe.heal is running already")
    run = _Run()
    results: List[Value] = []
    raised: List[BaseException] = []

    def run_body(handle: Optional[int], _argument: object) -> None:
        # A handle is an int in one ABI, and a pointer in another.
        kind: Any = ctypes.c_int if MPI._sizeof(run.comm) == ctypes.sizeof(ctypes.c_int) else ctypes.c_void_p
        kind.from_address(MPI._addressof(run.comm)).value = handle or 0
        try:
            results.append(body(run.comm))
            run.flush_files()
        except BaseException as problem:
            raised.append(problem)
            _library.troupe_give_up()

    options = MPI.Info.Create()
    for key, value in {"copies": copies, "directory": directory, "shrink": shrink}.items():
        if value is not None:
            options.Set(key, str(value))
    callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(run_body)
    run.flush_files()
    _run = run
    code = _library.troupe_heal(callback, None, ctypes.c_void_p(MPI._handleof(options)))
    _run = None
    options.Free()
    if raised:
        raise raised[0]
    if code != MPI.SUCCESS:
        raise MPI.Exception(code)
    return results[0]


def _keep(function: str, name: str, value: Any, comm: Optional[Any]) -> Any:
    kept = _running().kept
    known = kept.get(name)
    if known is not None and isinstance(known, _Array) != _is_array(value):
        raise TypeError(f"{name!r} was kept as another kind of value")
    if isinstance(known, _Pickle):
        known.value = value
    else:
        kept[name] = (
            _Array(function, name, value) if _is_array(value) else _Pickle(function, name, value, comm)
        )
    return kept[name].value


def keep(name: str, value: Value) -> Value:
    """Includes the value in all later checkpoints. Gives it back, or the first time the last checkpoint's."""
    restored: Value = _keep("troupe_keep", name, value, None)
    return restored


def keep_shared(name: str, value: Value) -> Value:
    """The same, for a value that is equal at all ranks. A job of any size gets it back."""
    restored: Value = _keep("troupe_keep_shared", name, value, _running().comm)
    return restored


def keep_block(name: str, array: Value, first: int) -> Value:
    """The same, for a global numpy array's rows from `first` on. All ranks call it, in the same order."""
    rows: Any = array
    if not _is_array(rows) or rows.ndim == 0 or first < 0:
        raise ValueError(f"{name!r} must be a numpy array of numbers, whose first row is not negative")
    row_size = rows.itemsize
    for length in rows.shape[1:]:
        row_size *= length
    _running().kept[name] = _Array("troupe_keep_block", name, rows, first * row_size)
    return array


def checkpoint() -> None:
    """Saves what is kept. All ranks call it."""
    run = _running()
    for name in sorted(run.kept):
        run.kept[name].prepare()
    run.flush_files()
    _call("troupe_checkpoint")
