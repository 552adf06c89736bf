from django.http import FileResponse, HttpRequest
from django.views.decorators.http import require_safe

from agents.files import actions


@require_safe
def download(request: HttpRequest, file_id: int) -> FileResponse:
    """Always as a download of no particular type, so that nothing in a file can run as part of the site."""
    file = actions.find(request.user, file_id)
    content = actions.opened(file)
    return FileResponse(content, as_attachment=True, filename=file.name, content_type="application/octet-stream")
