"""Claude, and any server that speaks its Messages API, through the `anthropic` SDK."""

import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from agents import jsontext
from agents.jsontext import Json
from agents.providers import claude_stream, wire
from agents.providers.interface import ModelBusy, ModelError, Reply, Request

if TYPE_CHECKING:
    import anthropic

CREDENTIALS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_PROFILE", "ANTHROPIC_FEDERATION_RULE_ID")
BEFORE_ADAPTIVE_THINKING = re.compile(r"claude-(3|[a-z]+-4(-[0-5])?(-\d{8})?$)")


def missing_setup() -> str | None:
    if any(os.environ.get(name) for name in (*CREDENTIALS, "ANTHROPIC_BASE_URL")):
        return None
    return "There are no credentials for Claude. Set ANTHROPIC_API_KEY in the environment or in .env, then restart."


def complete(request: Request, on_text: Callable[[str], None]) -> Reply:
    import anthropic
    import httpx2

    body = jsontext.dumps(_body(request)).encode()
    settings = ("anthropic", os.environ.get("ANTHROPIC_BASE_URL"), os.environ.get("ANTHROPIC_API_KEY"))
    try:
        with wire.borrowed(settings, _client) as client:
            # The raw stream: the SDK's typed events cost three times as much, and hide a stream that ends early.
            options: Any = {"headers": {"X-Stainless-Raw-Response": "stream"}}
            answer = client.post("/v1/messages", content=body, cast_to=object, stream=True, options=options)
            response: httpx2.Response = answer.http_response  # type: ignore[attr-defined]
            try:
                return claude_stream.read(response.iter_bytes(), on_text)
            finally:
                response.close()
    except wire.StreamError as error:
        raise wire.explained(request.model, "ANTHROPIC_API_KEY", None, error.body, {}) from error
    except anthropic.APIStatusError as error:
        raise wire.explained(
            request.model, "ANTHROPIC_API_KEY", error.status_code, error.body, error.response.headers
        ) from error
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
        body["output_config"] = {"format": {"type": "json_schema", "schema": wire.choice_schema(request.choices)}}
    return body | {"messages": request.messages}


def _client() -> "anthropic.Anthropic":
    import anthropic

    return anthropic.Anthropic(
        api_key=None if any(os.environ.get(name) for name in CREDENTIALS) else "none",  # A local server.
        max_retries=0,  # The engine owns the waiting.
        timeout=anthropic.Timeout(wire.SILENCE_SECONDS, connect=10),
        http_client=anthropic.DefaultHttpxClient(verify=wire.tls()),
    )
