"""The Python process that keeps a sample's variables. The supervisor starts it, inside the sandbox.

It is run by path, on the standard library alone. Its arguments are three descriptors: a file that holds the
code to run, a pipe on which a byte says to run it, and a pipe on which it answers with a byte when it has.
"""

import contextlib
import importlib
import itertools
import linecache
import os
import sys
import traceback
import types


def serve(source: int, start: int, done: int) -> None:
    for descriptor in (source, start, done):
        os.set_inheritable(descriptor, False)
    # A real module, so that pickle and multiprocessing find what the code defines.
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    sys.argv[:] = ["-"]
    sys.path.insert(0, "")
    pid = os.getpid()
    for number in itertools.count(1):
        if not os.read(start, 1):
            return
        code = os.pread(source, os.fstat(source).st_size, 0).decode()
        status = run(code, f"<call {number}>", main)
        if os.getpid() != pid:
            os._exit(status)  # a fork has come to the end of the code, and must not answer in its parent's place
        os.write(done, b".")


def run(code: str, name: str, main: types.ModuleType) -> int:
    """The status with which a script would have ended."""
    # Earlier code may have closed or replaced these: `exit()` closes the first.
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    sys.stdout, sys.stderr = streams = [
        open(descriptor, "w", buffering=1, errors="backslashreplace", closefd=False)  # noqa: SIM115
        for descriptor in (1, 2)
    ]
    linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)  # for tracebacks
    importlib.invalidate_caches()  # earlier code may have written a module
    try:
        exec(compile(code, name, "exec"), vars(main))
    except SystemExit as ending:
        if ending.code is None or isinstance(ending.code, int):
            return ending.code or 0
        print(ending.code, file=streams[1])
        return 1
    except BaseException as error:
        own_frames = error.__traceback__.tb_next if error.__traceback__ else None
        traceback.print_exception(type(error), error, own_frames, file=streams[1])
        return 1
    finally:
        for stream in (sys.stdout, sys.stderr, *streams):
            with contextlib.suppress(Exception):
                stream.flush()
    return 0


if __name__ == "__main__":
    serve(*map(int, sys.argv[1:]))
