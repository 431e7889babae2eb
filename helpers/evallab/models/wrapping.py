"""See what a user's function does in its own threads, and with its own client.

Python gives a new thread an empty context. So, like tracing libraries, we wrap the two
ways to hand work to one. We also wrap the ways to write to a socket or start a program,
only to notice what we cannot price. All of this is undone when the last run ends.
"""

import os
import re
import socket
import ssl
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial, wraps
from itertools import product
from pathlib import Path
from typing import Any

from ..core.loops import CALLS
from .attempts import Attempt, attempt, open_attempt

# Any HTTP library in Python sends its request through one of these.
_WRITERS = [
    (socket.socket, "send"),
    (socket.socket, "sendall"),
    (socket.socket, "sendmsg"),
    (ssl.SSLSocket, "send"),
    (ssl.SSLObject, "write"),
]
# httpx can speak HTTP/2, whose requests cannot be read there.
_TRANSPORTS = {
    "HTTPTransport": "handle_request",
    "AsyncHTTPTransport": "handle_async_request",
}
# The paths of OpenAI, Anthropic, Google, Bedrock, Cohere, Ollama and Hugging Face.
_ASKS_A_MODEL = re.compile(
    r"(/completions?|/v1/(responses|messages)|/(v\d|api)/(chat|generate)|^/generate(_stream)?"
    r"|:(streamG|g)enerateContent|:(streamR|r)awPredict|/model/.+/(invoke|converse)[\w-]*)$"
)
_POST = re.compile(rb"POST ([^\s?]++).*?\r\nhost: *(\[.*?]|[^\s:]+)", re.I | re.S)
# What Python, common libraries and evallab run to learn about the machine.
_HOUSEKEEPING = {"uname", "file", "ldconfig", "git", "foundry"}

_lock = threading.Lock()
_runs = 0
_undo = ExitStack()


@contextmanager
def libraries_wrapped() -> Iterator[None]:
    """While this is open, a thread's model calls belong to whoever gave it its work."""
    global _runs
    with _lock:
        _runs += 1
        if _runs == 1:
            _wrap(ThreadPoolExecutor, "submit", _submit)
            _wrap(threading.Thread, "start", _start)
            _wrap(subprocess.Popen, "__init__", _open_process)
            for owner, method in _WRITERS:
                if hasattr(owner, method):  # Windows has no sendmsg
                    _wrap(owner, method, _write)
            for module, name in product(("httpx", "httpx2"), _TRANSPORTS):
                if transport := getattr(sys.modules.get(module), name, None):
                    _wrap(transport, _TRANSPORTS[name], _handle_request)
    try:
        yield
    finally:
        with _lock:
            _runs -= 1
            if _runs == 0:
                _undo.close()


def unwatched_clients() -> set[str]:
    """gRPC sends from compiled code, so all that we can see is that it is loaded."""
    return {"grpc"} & sys.modules.keys()


def _wrap(owner: type, name: str, wrapper: Callable[..., Any]) -> None:
    original = getattr(owner, name)

    @wraps(original)
    def method(self: Any, /, *arguments: Any, **named: Any) -> Any:
        return wrapper(original, self, *arguments, **named)

    def unwrap() -> None:
        if getattr(owner, name) is method:  # another library may have wrapped ours
            setattr(owner, name, original)

    setattr(owner, name, method)
    _undo.callback(unwrap)


def _write(write: Any, sock: Any, data: Any, *arguments: Any, **named: Any) -> Any:
    if not CALLS.is_current() and open_attempt():  # our own calls are made on CALLS
        if isinstance(data, Iterator):  # the parts that sendmsg takes
            data = list(data)
        start = data[0] if isinstance(data, list | tuple) and data else data
        with suppress(TypeError):  # it is not bytes
            if post := _POST.match(start):
                _note_post(*(part.decode(errors="replace") for part in post.groups()))
    return write(sock, data, *arguments, **named)


def _handle_request(handle: Any, transport: Any, request: Any) -> Any:
    if request.method == "POST":
        _note_post(request.url.path, request.url.host)
    return handle(transport, request)


def _note_post(path: str, host: str) -> None:
    if current := open_attempt():
        current.contacts.add(host)
        if _ASKS_A_MODEL.search(path):
            current.unseen.add(host)


def _open_process(
    start: Any, process: Any, args: Any, *more: Any, **named: Any
) -> None:
    start(process, args, *more, **named)
    if current := open_attempt():
        # A command line may hold a key, so it is not kept.
        is_list = isinstance(args, list | tuple) and not named.get("shell")
        program = Path(os.fsdecode(args[0])).stem if is_list else "shell"
        current.contacts |= {program} - _HOUSEKEEPING


def _submit(submit: Any, pool: Any, work: Any, /, *arguments: Any, **named: Any) -> Any:
    # The job belongs to this case. A worker that the pool starts for it does not.
    job = partial(_within, attempt.get(), work)
    return _within(None, submit, pool, job, *arguments, **named)


def _start(start: Any, thread: Any) -> None:
    if current := attempt.get():
        thread.run = partial(_within, current, thread.run)
    start(thread)


def _within(
    current: Attempt | None, work: Any, /, *arguments: Any, **named: Any
) -> Any:
    token = attempt.set(current)
    try:
        return work(*arguments, **named)
    finally:
        attempt.reset(token)
