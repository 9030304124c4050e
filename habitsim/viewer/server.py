"""Serve the page to whoever started it, on this computer."""

import errno
import os
import re
import secrets
import socket
import tempfile
import warnings
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import HTMLResponse, PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from habitsim.errors import HabitsimError
from habitsim.viewer.opening import Opening

HOST = "127.0.0.1"
POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob: ws://{host}; frame-ancestors 'none'"
LOADER_HTML = (Path(__file__).parent / "templates" / "loader.html").read_text(encoding="utf-8")
# Solara's script posts here, without the token, when a tab closes. Only that tab knows the kernel's random ID.
CLOSE_KERNEL_PATH = re.compile(r"/_solara/api/close/[0-9a-f-]{36}")
SOLARA_SETTINGS = {  # which it reads when it is first imported
    "SOLARA_APP": "habitsim.viewer.app",
    "SOLARA_MODE": "production",
    "SOLARA_TELEMETRY_MIXPANEL_ENABLE": "false",
    "SOLARA_THEME_SHOW_BANNER": "false",
    "SOLARA_THEME_LOADER": "plain",
    "SOLARA_THEME_TITLE": "habitsim",
}


@contextmanager
def listening(port: int) -> Iterator[socket.socket]:
    """Claim a port, or with 0 any free one."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        reason = (
            "is in use" if error.errno == errno.EADDRINUSE else f"cannot be opened ({os.strerror(error.errno or 0)})"
        )
        raise HabitsimError(
            f"Port {port} {reason}. Choose another with --port, or any free one with --port 0."
        ) from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or small messages wait 40 ms for company
        yield listener


def serve(opening: Opening, listener: socket.socket, open_browser: bool) -> None:
    """Run Solara's server until Ctrl-C."""
    os.environ.update(SOLARA_SETTINGS)
    from solara.server import starlette

    from habitsim.viewer import app

    app.opening, token, port = opening, secrets.token_hex(24), listener.getsockname()[1]
    warnings.filterwarnings("ignore", "Cookies with samesite=none")  # advice on embedding, which we forbid
    guarded = own_page_only(starlette.app, token)
    config = uvicorn.Config(guarded, loop="asyncio", log_level="error", timeout_graceful_shutdown=2)
    address = f"http://{HOST}:{port}/?token={token}"
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory(prefix="habitsim-") as private:
        print(f"The page is at {address}  (Ctrl-C stops it)", flush=True)
        if open_browser:  # through a file, since other users can read the arguments of a browser
            (door := Path(private, "open.html")).write_text(f'<meta http-equiv="refresh" content="0;url={address}">')
            webbrowser.open(door.as_uri())
        uvicorn.Server(config).run([listener])


def own_page_only(app: ASGIApp, token: str) -> ASGIApp:
    """Refuse other users of the computer and other websites, and forbid the page to load from elsewhere.

    `app` is mounted at /`token`/, and / serves the loader that fetches it. No cookie grants access, because a browser
    sends its cookies to every port of 127.0.0.1.
    """
    root_path = f"/{token}"

    def route_request(scope: Scope, headers: Headers) -> tuple[ASGIApp, Scope]:
        path = scope["path"]
        if not _is_own(headers, path):
            message = "This server answers its own page only."
        elif secrets.compare_digest(path[: len(root_path) + 1].encode(), f"{root_path}/".encode()):
            return app, {**scope, "root_path": root_path}
        elif scope.get("method") == "POST" and CLOSE_KERNEL_PATH.fullmatch(path):
            return app, scope
        elif scope["type"] == "http" and path == "/":
            return HTMLResponse(LOADER_HTML, headers={"Cache-Control": "no-store"}), scope
        else:
            message = "Open the address that habitsim printed, with its token."
        return (PlainTextResponse(message, 403) if scope["type"] == "http" else WebSocketClose()), scope

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await app(scope, receive, send)
        headers = Headers(scope=scope)

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                response_headers = MutableHeaders(scope=message)
                # Browsers enforce every policy, so appending keeps any that Solara has set.
                response_headers.append("Content-Security-Policy", POLICY.format(host=headers.get("host", HOST)))
                response_headers["Referrer-Policy"] = "same-origin"
            await send(message)

        handler, handler_scope = route_request(scope, headers)
        return await handler(handler_scope, receive, send_with_policy)

    return guarded


def _is_own(headers: Headers, path: str) -> bool:
    """Another site may link to the page, and do no more. Checking the host defeats DNS rebinding."""
    origin = f"http://{headers.get('host', '')}"
    return (
        urlsplit(origin).hostname in (HOST, "localhost")
        and headers.get("origin", origin) == origin
        and (headers.get("sec-fetch-site", "none") in ("none", "same-origin") or path == "/")
    )
