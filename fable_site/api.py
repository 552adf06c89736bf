"""The REST API: sign-in by token, errors in words, and each area's router."""

from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.parser import Parser
from ninja.security import HttpBearer

from agents import jsontext
from agents.errors import Invalid, Refusal, require
from agents.permissions import VIEW
from fable_site.accounts import tokens


class Bearer(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Any:
        if user := tokens.owner(token):
            require(user, VIEW)
            request.user = user
        return user


class StrictParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        return jsontext.parse_untrusted(request.body)


api = NinjaAPI(title="Fable Console", version="1", urls_namespace="api", auth=Bearer(), parser=StrictParser())
for area in (
    "agents",
    "agents.files",
    "agents.history",
    "agents.schedules",
    "agents.batches",
    "approvals",
    "approvals.rules",
    "approvals.audit",
    "approvals.notify",
    "fable_site.accounts",
    "fable_site.overview",
    "fable_site.operations",
):
    api.add_router("", f"{area}.api.router")


def api_urls() -> Any:
    patterns, app, namespace = api.urls
    for pattern in patterns:
        login_not_required(pattern.callback)  # type: ignore[type-var]
    return patterns, app, namespace


@api.exception_handler(Refusal)
def refused(request: HttpRequest, error: Any) -> HttpResponse:
    response = api.create_response(request, {"detail": str(error)}, status=error.status)
    if error.status == 429:
        response["Retry-After"] = "60"
    return response


@api.exception_handler(AuthenticationError)
def unknown_caller(request: HttpRequest, error: Any) -> HttpResponse:
    detail = "Send 'Authorization: Bearer TOKEN' with a valid token. 'fable token NAME' makes one."
    response = api.create_response(request, {"detail": detail}, status=401)
    response["WWW-Authenticate"] = "Bearer"
    return response


@api.exception_handler(ValidationError)
def bad_input(request: HttpRequest, error: Any) -> HttpResponse:
    problems = [f"{'.'.join(map(str, e['loc'][2:] or e['loc'][-1:]))}: {e['msg']}" for e in error.errors]
    return refused(request, Invalid("; ".join(problems)))


@api.exception_handler(HttpError)
def unreadable(request: HttpRequest, error: Any) -> HttpResponse:
    if isinstance(error.__cause__, Refusal):  # Ninja wraps whatever the parser raises.
        return refused(request, error.__cause__)
    return api.create_response(request, {"detail": str(error)}, status=error.status_code)


@api.exception_handler(InterfaceError)
@api.exception_handler(OperationalError)
def database_down(request: HttpRequest, error: Any) -> HttpResponse:
    return api.create_response(request, {"detail": "The database cannot be reached. Try again shortly."}, status=503)
