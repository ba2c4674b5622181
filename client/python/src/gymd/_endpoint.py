"""Where a server is, and how to reach it."""

import re
from collections.abc import Mapping
from ssl import SSLContext
from urllib.parse import urlencode, urlsplit

BUSY_WINDOW = 3600
_SECURE = {"http": False, "ws": False, "https": True, "wss": True}


class Endpoint:
    """The arguments of connect, checked. Its str has no headers and no query, so no secrets."""

    def __init__(
        self,
        url: str,
        token: str | None,
        headers: Mapping[str, str] | None,
        ssl: SSLContext | None,
        resume_window: float,
        silence_timeout: float,
        busy_window: float = BUSY_WINDOW,
    ) -> None:
        parts = urlsplit(url if "://" in url else "http://" + url)
        if parts.scheme not in _SECURE or not parts.hostname:
            raise ValueError("url must look like http://HOST:PORT/ENV, or have https, ws or wss")
        if "@" in parts.netloc:
            raise ValueError("url must hold no credentials: pass token or headers")
        if "session_id=" in parts.query:
            raise ValueError("url must name no session: pass session_id")
        if ssl and not _SECURE[parts.scheme]:
            raise ValueError("ssl needs a url with https or wss")
        if not (resume_window >= 0 and silence_timeout > 0):
            raise ValueError("resume_window must be 0 or more, and silence_timeout more than 0")
        if not busy_window >= 0:
            raise ValueError("busy_window must be 0 or more")
        self.headers = dict(headers or {})
        if token:
            self.headers = {k: v for k, v in self.headers.items() if k.lower() != "authorization"}
            self.headers["Authorization"] = f"Bearer {token}"
        for name, value in self.headers.items():
            # The libraries below would quote the value in their own error.
            if not re.fullmatch(r"[\t -~]*", value):
                raise ValueError(f"the header {name} has a line break, or is not ASCII")
        path = parts.path.rstrip("/").removesuffix("/ws")
        self._rest = f"{'s' if _SECURE[parts.scheme] else ''}://{parts.netloc}{path}"
        self._query = parts.query
        self.ssl = ssl
        self.resume_window = resume_window
        self.silence_timeout = silence_timeout
        self.busy_window = busy_window

    def __str__(self) -> str:
        return "http" + self._rest

    def http_url(self, route: str) -> str:
        return f"{self}/{route}?{self._query}".removesuffix("?")

    def socket_url(self, session_id: str | None, near: str | None = None) -> str:
        """Attach to a session, or else open one, on the replica that has the session near."""
        attach = {"session_id": session_id, "takeover": 1} if session_id else {}
        route = attach or ({"near": near} if near else {})
        query = "&".join(filter(None, [self._query, urlencode(route)]))
        return f"ws{self._rest}/ws?{query}".removesuffix("?")
