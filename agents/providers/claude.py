"""Claude, and any server that speaks its Messages API, through the `anthropic` SDK."""

import os
import re
import ssl
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from agents import jsontext
from agents.jsontext import Json
from agents.providers import claude_stream
from agents.providers.interface import ModelBusy, ModelError, PromptTooLong, Reply, Request, retry_after

if TYPE_CHECKING:
    import anthropic

CREDENTIALS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_PROFILE", "ANTHROPIC_FEDERATION_RULE_ID")
BEFORE_ADAPTIVE_THINKING = re.compile(r"claude-(3|[a-z]+-4(-[0-5])?(-\d{8})?$)")
SILENCE_SECONDS = 600

_idle: defaultdict[tuple[str | None, ...], deque["anthropic.Anthropic"]] = defaultdict(deque)


def missing_setup() -> str | None:
    if any(os.environ.get(name) for name in (*CREDENTIALS, "ANTHROPIC_BASE_URL")):
        return None
    return "There are no credentials for Claude. Set ANTHROPIC_API_KEY in the environment or in .env, then restart."


def complete(request: Request, on_text: Callable[[str], None]) -> Reply:
    import anthropic
    import httpx2

    body = jsontext.dumps(_body(request)).encode()
    try:
        with _client() as client:
            # The raw stream: the SDK's typed events cost three times as much, and hide a stream that ends early.
            options: Any = {"headers": {"X-Stainless-Raw-Response": "stream"}}
            answer = client.post("/v1/messages", content=body, cast_to=object, stream=True, options=options)
            response: httpx2.Response = answer.http_response  # type: ignore[attr-defined]
            try:
                return claude_stream.read(response.iter_bytes(), on_text)
            finally:
                response.close()
    except claude_stream.StreamError as error:
        raise _explained(request.model, None, error.body, {}) from error
    except anthropic.APIStatusError as error:
        raise _explained(request.model, error.status_code, error.body, error.response.headers) from error
    except (anthropic.APIConnectionError, httpx2.RequestError) as error:
        raise ModelBusy(f"The connection to the model failed: {error.__cause__ or error}.") from error
    except anthropic.AnthropicError as error:
        raise ModelError(f"The Claude client could not make the request: {error}") from error


def _body(request: Request) -> Json:
    body: Json = {"model": request.model, "max_tokens": request.max_tokens, "stream": True, "system": request.system}
    if not BEFORE_ADAPTIVE_THINKING.match(request.model):
        body["thinking"] = {"type": "adaptive", "display": "summarized"}
    if request.tools:
        body |= {"tools": request.tools, "cache_control": {"type": "ephemeral"}}
    if request.tools and not request.may_call_tools:
        body["tool_choice"] = {"type": "none"}
    if request.choices:
        choice = {"choice": {"type": "string", "enum": request.choices}}
        schema = {"type": "object", "properties": choice, "required": ["choice"], "additionalProperties": False}
        body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    return body | {"messages": request.messages}


@contextmanager
def _client() -> Iterator["anthropic.Anthropic"]:
    """A client for each request in flight: httpx looks through a whole shared pool for every one."""
    import anthropic

    idle = _idle[tuple(os.environ.get(name) for name in ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"))]
    try:
        client = idle.pop()
    except IndexError:
        client = anthropic.Anthropic(
            api_key=None if any(os.environ.get(name) for name in CREDENTIALS) else "none",  # A local server.
            max_retries=0,  # The engine owns the waiting.
            timeout=anthropic.Timeout(SILENCE_SECONDS, connect=10),
            http_client=anthropic.DefaultHttpxClient(verify=_tls()),
        )
    try:
        yield client
    finally:
        idle.append(client)


@cache
def _tls() -> ssl.SSLContext:
    import httpx2

    return httpx2.create_ssl_context()


def _explained(model: str, status: int | None, body: Any, headers: Any) -> ModelError:
    """`status` is None for an error in mid-stream."""
    error = body.get("error") if isinstance(body, dict) else None
    error = error if isinstance(error, dict) else {}
    kind, said = error.get("type", ""), jsontext.clean(str(error.get("message") or body or "no details"))[:1000]
    if too_long := re.search(r"prompt is too long: \d+ tokens > (\d+)", said):
        return PromptTooLong(said, int(too_long[1]))
    if kind == "exceed_context_size_error" or status == 413:
        return PromptTooLong(said, error.get("n_ctx"))
    if status == 429 or kind == "rate_limit_error":
        wait = retry_after(headers)
        if not wait and re.search(r"spend|credit|billing|usage limit", said, re.IGNORECASE):
            return ModelError(f"The account has reached its spend limit: {said} Raise it, then resume the task.")
        return ModelBusy(f"The model is rate limited: {said}", wait, rate_limited=True)
    if status in (401, 403):
        return ModelError(f"The API key was refused ({status}: {said}). Check ANTHROPIC_API_KEY, restart, then resume.")
    if status == 404:
        return ModelError(f"The model {model} was not found ({said}). Correct the agent's model or FABLE_MODEL.")
    if status in (408, 409) or (status or 0) >= 500 or (status is None and kind != "invalid_request_error"):
        return ModelBusy(f"The model's server failed ({status or kind}): {said}", retry_after(headers))
    return ModelError(f"The model's server refused the request ({status or kind}): {said}")
