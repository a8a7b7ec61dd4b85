"""Find a Redis-compatible server program, and install one if the machine has none."""

import asyncio
import logging
import re
import shutil
import subprocess
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from thetastream.errors import StoreError

logger = logging.getLogger(__name__)

# Streams count the entries ever added from this version on, which is how lost rows are noticed.
OLDEST_VERSION = (7, 0)


def find_server() -> Path:
    """A recent enough server from PATH, else Valkey, installed once into the user's cache."""
    for name in ("redis-server", "valkey-server"):
        if program := shutil.which(name):
            if _version(program) >= OLDEST_VERSION:
                return Path(program).absolute()
            logger.warning(
                "not using %s: version %d.%d or later is needed", program, *OLDEST_VERSION
            )
    return _cached_valkey()


def _version(program: str) -> tuple[int, ...]:
    """The major and minor version, or () for a program that will not say."""
    try:
        banner = subprocess.run([program, "--version"], capture_output=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ()
    match = re.search(rb"v=(\d+)\.(\d+)", banner)
    return tuple(map(int, match.groups())) if match else ()


def _cached_valkey() -> Path:
    cache = user_cache_path("thetastream", ensure_exists=True)
    prefix = cache / "valkey"
    program, complete = prefix / "bin" / "valkey-server", prefix / ".complete"
    with FileLock(cache / "valkey.lock"):
        if not (complete.exists() and program.exists()):
            logger.warning("no Redis server on PATH: installing Valkey into %s, once", prefix)
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                asyncio.run(_install_valkey(prefix, cache / "downloads"))
            except Exception as error:  # rattler's errors share no narrower base
                raise StoreError(
                    f"could not install Valkey from conda-forge ({error}); "
                    "check the network, or put redis-server 7.0 or later on PATH"
                ) from error
            complete.touch()
    return program


async def _install_valkey(prefix: Path, downloads: Path) -> None:
    import rattler

    packages = await rattler.solve(
        ["conda-forge"],
        ["valkey-server"],
        gateway=rattler.Gateway(cache_dir=downloads),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(packages, prefix, cache_dir=downloads, show_progress=False)
