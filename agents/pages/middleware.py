"""Turns an action's refusal into a page."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from agents.errors import Refusal


class RefusalMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        return self.get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, Refusal):
            return HttpResponse(str(error), status=error.status, content_type="text/plain; charset=utf-8")
        return None
