"""Streamlit's settings for a server: the user's own, over defaults that are safe."""

import socket
from typing import Any

from streamlit import config
from streamlit.config_option import ConfigOption

from alice_viz.resources import ASSETS

CONFIG: dict[str, Any] = {
    "server.address": "127.0.0.1",
    "server.allowedHosts": ["localhost", "127.0.0.1", "::1"],
    "server.fileWatcherType": "none",
    "server.showEmailPrompt": False,
    "server.maxUploadSize": 2048,
    "browser.gatherUsageStats": False,
    "client.toolbarMode": "viewer",
    "client.showErrorLinks": False,
    "logger.enableRich": False,  # which would print tracebacks on standard output
    "runner.magicEnabled": False,
}
""".streamlit/config.toml says the same for `streamlit run app.py`, and a test keeps the two equal."""


def own_setting(key: str) -> Any:
    """What the user's config.toml or environment says, or None. A clone's config.toml only repeats the defaults."""
    value = config.get_option(key)
    value = list(value) if isinstance(value, tuple) else value
    return value if config.is_manually_set(key) and value != CONFIG.get(key) else None


def settings_for(host: str, port: int, *, local: bool, read_only: bool, browser: bool) -> dict[str, Any]:
    """What is to be set over the user's own. ``local`` says that only this machine reaches ``host``."""
    usual = CONFIG | {"theme.base": str(ASSETS / "theme.toml"), "server.headless": False}
    # With an address of its own, Streamlit does not ask a public service for this machine's.
    usual |= {} if local else {"browser.serverAddress": shown_host(host)}
    settings = {key: value for key, value in usual.items() if own_setting(key) is None}
    settings |= {"server.address": host, "server.port": port, "server.allowedHosts": _allowed_hosts(host, local=local)}
    if read_only:
        settings |= {"server.maxUploadSize": 1, "client.showErrorDetails": "none"}
    # Streamlit's welcome would put an offer of its developer tools over the page.
    return settings | ({"logger.hideWelcomeMessage": True} if browser else {"server.headless": True})


def put_in_force(settings: dict[str, Any]) -> None:
    """The routes need the server's settings before it starts, and Streamlit warns if they change at its start."""
    for key, value in settings.items():
        if key.startswith("server."):
            config.set_option(key, value, ConfigOption.STREAMLIT_DEFINITION)


def shown_host(host: str) -> str:
    return socket.gethostname() if host in ("0.0.0.0", "::") else host


def address_of(host: str, port: int) -> str:
    name = shown_host(host)
    scheme = "https" if config.get_option("server.sslCertFile") else "http"
    return f"{scheme}://{f'[{name}]' if ':' in name else name}:{port}{base_path()}"


def base_path() -> str:
    """``server.baseUrlPath`` with a slash before it and none after, or nothing."""
    return f"/{config.get_option('server.baseUrlPath').strip('/')}".rstrip("/")


def _allowed_hosts(host: str, *, local: bool) -> list[str]:
    """An empty list allows all: colleagues reach a shared server under names that cannot be known here."""
    own = own_setting("server.allowedHosts")
    if own == [] or (own is None and not local):
        return []
    return list(dict.fromkeys([*(own or ()), *CONFIG["server.allowedHosts"], shown_host(host)]))
