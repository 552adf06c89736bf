from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from agents.pages.banners import for_person


@require_safe
def banners(request: HttpRequest) -> HttpResponse:
    return render(request, "partials/banners.html", for_person(request.user))
