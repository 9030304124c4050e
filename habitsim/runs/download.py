"""Download one file over HTTP, with retries and checksum verification."""

from pathlib import Path

import pooch
import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from habitsim.errors import HabitsimError

TIMEOUT_SECONDS = 30
# urllib3 retries a request until the response headers arrive. pooch retries a truncated or corrupt body.
REQUEST_RETRY = Retry(
    total=4,
    connect=2,
    read=2,
    other=0,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    backoff_factor=1,
    retry_after_max=60,
    raise_on_status=False,
)
BODY_RETRY_COUNT = 1


class _RequestError(Exception):
    """A request failed permanently. pooch would retry a ValueError, such as HabitsimError."""


def download_file(url: str, path: Path, checksum: str) -> None:
    """Save `url` as `path` if its SHA-256 equals `checksum`. The file's mode is 0666 less the umask."""
    registry = pooch.Pooch(path.parent, "", {path.name: checksum}, {path.name: url}, BODY_RETRY_COUNT)
    logger = pooch.get_logger()
    was_disabled = logger.disabled
    logger.disabled = True
    try:
        registry.fetch(path.name, downloader=_write_response)
    except (_RequestError, requests.RequestException) as error:
        reason = str(error) if isinstance(error, _RequestError) else f"incomplete response, {type(error).__name__}"
        raise HabitsimError(
            f"Cannot fetch {url} ({reason}). Download it another way, and pass its directory as --source."
        ) from error
    except ValueError as error:
        raise HabitsimError(f"The response from {url} is not the authors' file: its checksum differs.") from error
    finally:
        logger.disabled = was_disabled


def _write_response(url: str, output_file: str, _registry: object) -> None:
    """A pooch downloader. Its HTTPDownloader does not accept a retry policy."""
    with requests.Session() as session:
        for prefix in ("http://", "https://"):
            session.mount(prefix, HTTPAdapter(max_retries=REQUEST_RETRY))
        try:
            response = session.get(url, timeout=TIMEOUT_SECONDS, stream=True)
        except requests.RequestException as error:
            raise _RequestError(type(error).__name__) from error
        with response:
            if not response.ok:
                raise _RequestError(f"HTTP {response.status_code} {response.reason}".strip())
            content = response.content
    # pooch creates `output_file` with mode 0600. A new file gets the default mode.
    Path(output_file).unlink()
    Path(output_file).write_bytes(content)
