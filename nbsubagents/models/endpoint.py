"""Where a model's requests go."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

_HOSTED = "api.anthropic.com"


@dataclass(frozen=True)
class Endpoint:
    """A client of the user's, or the arguments for one. What is None, the SDK resolves."""

    base_url: str | None = None
    api_key: str | None = None
    client: object = None

    def __repr__(self) -> str:
        if self.base_url:
            return re.sub(r"(?<=//)[^/]*@|\?.*", "", self.base_url)  # a URL can hold a password
        return type(self.client).__name__ if self.client else "the Anthropic API"

    @property
    def is_own(self) -> bool:
        return self.client is not None or self._host != _HOSTED

    @property
    def is_loopback(self) -> bool:
        return self._host in ("localhost", "127.0.0.1", "::1")

    @property
    def _host(self) -> str | None:
        return urlsplit(self.base_url).hostname if self.base_url else _HOSTED
