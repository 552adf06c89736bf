from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from fable_site.operations import actions


@require_POST
def erase(request: HttpRequest, task_id: int) -> HttpResponse:
    actions.erase(request.user, task_id, forks="forks" in request.POST)
    return redirect("task", task_id)
