"""The one HTTP client: paced, retrying, budgeted and bounded in time and size."""

from rowrelay.client.client import Client
from rowrelay.client.http import Http
from rowrelay.client.preview import WouldCall, preview_http

__all__ = ["Client", "Http", "WouldCall", "preview_http"]
