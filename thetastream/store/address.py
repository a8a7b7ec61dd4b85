"""Which Redis server to use. Every command starts here, so the imports stay light."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from thetastream.errors import UnreachableError

_URL_FILE = "url"
_SCHEME = re.compile(r"[\w+]+://")
# Any other option may be a password under a misspelt name.
_HARMLESS = re.compile(r"(db|\w*username|\w+_timeout|ssl_(c\w+|keyfile))=[^?@]*$")


def resolve_url(url: str | None) -> str:
    """The given URL, else THETASTREAM_REDIS_URL, else the server that `thetastream up` runs."""
    found = url or os.environ.get("THETASTREAM_REDIS_URL") or announced_url()
    if not found:
        raise UnreachableError(
            "no Redis server to use: run `thetastream up` in another terminal, "
            "or name your own with --redis URL or THETASTREAM_REDIS_URL"
        )
    return found


def redact(url: str) -> str:
    """`url` without its password, fit for a log. Works on malformed URLs too."""
    scheme, rest = re.split(r"(?<=://)", url, maxsplit=1) if _SCHEME.match(url) else ("", url)
    place, *query = re.split(r"[?&;](?=[\w%]+=)", rest)
    credentials, at, hosts = place.rpartition("@")
    if at:
        user, colon, _ = credentials.partition(":")
        place = f"{user + colon if colon else ''}***@{hosts}"
    else:  # what follows a colon, and is no port, may be a password that has lost its host
        place = re.sub(r":(?!\d+(?:[,/]|$))[^\]]+$", ":***", place)
    options = [o if _HARMLESS.match(o) else f"{o.partition('=')[0]}=***" for o in query]
    return scheme + place + ("?" if options else "") + "&".join(options)


def default_directory() -> Path:
    """Where `thetastream up` keeps its data unless told otherwise."""
    if chosen := os.environ.get("THETASTREAM_DIR"):
        return Path(chosen).expanduser()
    from platformdirs import user_data_path

    return user_data_path("thetastream")


def announced_url(directory: Path | None = None) -> str | None:
    """The URL of the `up` on `directory`, or of the one that started last."""
    for folder in [directory] if directory else _announcements():
        with suppress(OSError):
            return (folder / _URL_FILE).read_text().strip()
    return None


@contextmanager
def announcing(directory: Path, url: str) -> Iterator[None]:
    """Let this user's other commands find `url`. The caller holds the lock on `directory`."""
    withdraw(directory)
    try:
        write_private(directory / _URL_FILE, url + "\n")
        _register().mkdir(parents=True, exist_ok=True)
        (_register() / str(time.time_ns())).symlink_to(directory.resolve())
        yield
    finally:
        withdraw(directory)


def withdraw(directory: Path) -> None:
    """Forget the server on `directory`, whether this process announced it or a killed one."""
    (directory / _URL_FILE).unlink(missing_ok=True)
    for link in _announcements():
        if link.resolve() == directory.resolve():
            link.unlink(missing_ok=True)


def write_private(path: Path, text: str) -> None:
    """Replace `path` in one step, with a file that only this user could ever read."""
    draft = path.with_name(f".{path.name}.new")
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o600, exist_ok=False)
    draft.write_text(text)
    draft.replace(path)


def _register() -> Path:
    """Holds a link to the folder of each running `up`, named by its starting time."""
    return default_directory() / "running"


def _announcements() -> list[Path]:
    return sorted((link for link in _register().glob("*") if link.is_symlink()), reverse=True)
