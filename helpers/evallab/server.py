"""Calls to a chat-completions server. This is the only layer that retries."""

import asyncio
import atexit
import json
import random
import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import aiohttp
import openai

from .endpoints import FOUNDRY, Endpoint, foundry_url
from .errors import CallFailed, ModelUnavailable
from .loops import CALLS
from .records import as_text
from .redaction import scrub
from .replies import Reply, Request, read_completion

ATTEMPTS = 5
ATTEMPTS_WHEN_SILENT = 2  # a hang costs a whole timeout, and a closed port rarely opens
FIRST_PAUSE = 0.5
LONGEST_PAUSE = 120
FAILURES_IN_A_ROW = 12
NO_CREDIT = re.compile("insufficient_quota|credit_balance|spend_limit|usage_limit")
CAPS = ("max_completion_tokens", "max_tokens")
# A reply is still worth having without these, so long as the run says that they were dropped.
OPTIONAL = ("temperature", "top_p", "logprobs", "response_format")


class Server:
    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self.endpoint, self.timeout = endpoint, timeout
        self._cap = CAPS[0] if endpoint.is_hosted_openai else CAPS[1]
        self._cap_was_switched = False
        self._refused: set[str] = set()
        self._failures = 0
        self._model_id = ""
        self._connecting = asyncio.Lock()

    async def complete(self, request: Request) -> Reply:
        attempt = 0
        while True:
            body: Request = {}
            try:
                if not self._model_id:
                    await self._connect()
                body = self._body(request)
                return await self._post(request, body)
            except openai.APIStatusError as error:
                if body and error.status_code in (400, 422) and self._adapt(body, error):
                    continue
                cause, attempts, pause = self._explain(error), ATTEMPTS, _retry_after(error)
            except openai.APIConnectionError as error:
                cause, attempts = self._explain_silence(error, attempt)
                pause = None
            attempt += 1
            if pause is not None and pause > LONGEST_PAUSE:
                raise self._stop(f"{cause}. It asks for a wait of {pause:.0f} s; run again then")
            if attempt >= attempts:
                self._failures += 1
                if self._failures >= FAILURES_IN_A_ROW:
                    raise self._stop(f"{self._failures} calls in a row failed, the last with {cause}")
                raise CallFailed(f"{cause}, after {attempt} attempts")
            backoff = FIRST_PAUSE * 2 ** (attempt - 1) * random.uniform(0.75, 1.25)
            await asyncio.sleep(max(pause or 0, backoff))

    async def _connect(self) -> None:
        async with self._connecting:
            if not hasattr(self, "_client"):
                self._client = await self._new_client()
            self._model_id = self._model_id or await self._find_model_id()

    async def _new_client(self) -> openai.AsyncOpenAI:
        endpoint = self.endpoint
        if endpoint.is_hosted_openai and not endpoint.key:
            variable = "AZURE_OPENAI_API_KEY" if endpoint.provider == "azure" else "OPENAI_API_KEY"
            raise self._stop(f"no key. Set {variable} in the environment or in .env")
        if not (endpoint.key.isascii() and endpoint.key.isprintable()):
            raise self._stop("the key holds a character that no key has. Copy it again")
        url = await asyncio.to_thread(foundry_url) if endpoint.url == FOUNDRY else endpoint.url
        on_this_machine = endpoint.host in ("", "localhost", "127.0.0.1", "::1")
        client = openai.AsyncOpenAI(
            base_url=url,
            api_key=endpoint.key or "none",  # without one, the client would send OPENAI_API_KEY
            max_retries=0,
            timeout=openai.Timeout(self.timeout, connect=3),
            http_client=openai.DefaultAioHttpClient(trust_env=not on_this_machine, follow_redirects=False),
        )
        if not endpoint.is_hosted_openai:
            client.organization = client.project = None
        atexit.register(lambda: CALLS.submit(client.close()).exception(timeout=5))
        return client

    async def _find_model_id(self) -> str:
        """Foundry Local wants an id for its alias; llama.cpp answers to any name, even a wrong one."""
        name = self.endpoint.model
        if self.endpoint.provider not in ("foundry", "llamacpp"):
            return name
        listing: Any = await self._client.get("/models", cast_to=object)
        ids = [model["id"] for model in listing.get("data", [])] if isinstance(listing, dict) else []
        names = {re.split(r"[\\/]", model_id)[-1]: model_id for model_id in ids}
        alias = re.compile(rf"{re.escape(name)}($|[-.:])", re.IGNORECASE)
        matches = [name] if name in ids else [names[each] for each in names if alias.match(each)]
        if len(matches) != 1:
            raise self._stop(f"name exactly one of its models: {', '.join(names) or 'it lists none'}")
        return matches[0]

    def _body(self, request: Request) -> Request:
        body = {self._cap if name in CAPS else name: value for name, value in request.items()}
        for name in self._refused:
            body.pop(name, None)
        return {"model": self._model_id, **body}

    async def _post(self, request: Request, body: Request) -> Reply:
        started = time.perf_counter()
        # Untyped, because the typed call spends longer on its models than we do on a whole case.
        content = await self._client.post(
            "/chat/completions", content=json.dumps(body).encode(), cast_to=bytes
        )
        latency = round(time.perf_counter() - started, 3)
        self._failures = 0
        text = scrub(content.decode(errors="replace"))
        try:
            completion = json.loads(text)
        except ValueError:
            completion = text
        dropped = tuple(name for name in OPTIONAL if name in request and name not in body)
        source = {"model": self.endpoint.model, "engine": self.endpoint.engine}
        return read_completion(completion, request, latency=latency, dropped=dropped, **source)

    def _adapt(self, body: Request, error: openai.APIStatusError) -> bool:
        """Learn from a refused parameter. True if the request is worth sending again."""
        complaint = as_text(error.body)
        named = str(error.param or complaint).replace("json_schema", "response_format")
        if not re.search(
            "support|unknown|unrecogni[sz]ed|not (allowed|permitted)|must be '", complaint, re.I
        ):
            return False
        if any(cap in body and cap in named for cap in CAPS):
            if self._cap in body and not self._cap_was_switched:
                self._cap, self._cap_was_switched = CAPS[1 - CAPS.index(self._cap)], True
            return self._cap not in body
        refused = {name for name in OPTIONAL if name in body and name in named}
        self._refused |= refused | ({"top_logprobs"} if "logprobs" in refused else set())
        return bool(refused)

    def _explain(self, error: openai.APIStatusError) -> str:
        """The cause of a failure that may pass. Any other is raised."""
        status, complaint = error.status_code, scrub(as_text(error.body))
        message = error.body.get("message") if isinstance(error.body, dict) else None
        cause = f"HTTP {status}: {(scrub(as_text(message)) or complaint)[:300].rstrip('. ')}"
        if status == 402 or (status == 429 and NO_CREDIT.search(complaint)):
            raise self._stop(f"the account has no credit left ({cause})") from None
        if status in (401, 403):
            raise self._stop(f"the key was refused ({cause}). Check it in .env") from None
        unknown_model = re.search(
            r"model_not_found|invalid model|unknown model|model.{0,80}not (found|loaded|exist)",
            complaint,
            re.I,
        )
        if status in (404, 405) or status < 400 or (status == 400 and unknown_model):
            raise self._stop(f"no such model or address ({cause}). Check both") from None
        if status < 500 and status not in (408, 409, 429):
            filtered = "filtered by the server's content filter, " * ("content_filter" in complaint)
            raise CallFailed(filtered + cause) from None
        return cause

    def _explain_silence(self, error: BaseException, attempt: int) -> tuple[str, int]:
        """The cause of a call that got no status at all, and how many attempts it deserves."""
        causes = [error]
        while causes[-1].__cause__:
            causes.append(causes[-1].__cause__)
        unreachable = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)
        if reason := next((each for each in causes if isinstance(each, unreachable)), None):
            if attempt + 1 >= ATTEMPTS_WHEN_SILENT:
                detail = f" ({reason})" if isinstance(reason, aiohttp.ClientSSLError) else ""
                raise self._stop(f"cannot connect{detail}. Start the server, or check its address") from None
            return "no connection", ATTEMPTS
        if any(isinstance(each, TimeoutError) for each in causes):
            return f"no reply within {self.timeout:g} s", ATTEMPTS_WHEN_SILENT
        return "the connection was dropped", ATTEMPTS

    def _stop(self, cause: str) -> ModelUnavailable:
        self._failures = 0
        error = ModelUnavailable(f"{self.endpoint.model} at {self.endpoint.url}: {cause}.")
        error.__suppress_context__ = True  # the client's own error may quote the key
        return error


def _retry_after(error: openai.APIStatusError) -> float | None:
    headers = error.response.headers
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None


@cache
def server_for(endpoint: Endpoint, timeout: float) -> Server:
    """One pool of connections for each endpoint, however many `Model`s name it."""
    return Server(endpoint, timeout)
