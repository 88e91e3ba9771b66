"""Serves the built page. It holds no secret, so it needs no token."""

from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; object-src 'none'; "
        "style-src 'self' 'unsafe-inline'; "  # the component library writes its theme into a <style>
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


class Page(StaticFiles):
    def __init__(self) -> None:
        super().__init__(directory=Path(__file__).parent.parent / "web", html=True, check_dir=False)

    async def get_response(self, path: str, scope: Scope) -> Response:
        try:
            response = await super().get_response(path, scope)
        except HTTPException:
            raise HTTPException(404, "There is no such route. openapi.json lists them.") from None
        response.headers.update(HEADERS)
        named_by_content = Path(path).parent.name == "assets"
        response.headers["Cache-Control"] = "max-age=31536000, immutable" if named_by_content else "no-cache"
        return response
