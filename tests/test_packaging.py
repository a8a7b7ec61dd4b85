"""What users install works outside the checkout, with only the declared dependencies."""

import shutil
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.support.processes import ROOT, output_of

pytestmark = pytest.mark.thorough

PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def needed(requirements, extras=()):
    """The installed distributions that satisfy `requirements`, and all that they need."""
    for requirement in map(Requirement, requirements):
        marker = requirement.marker
        if marker is None or any(marker.evaluate({"extra": extra}) for extra in ["", *extras]):
            installed = distribution(requirement.name)
            yield installed
            yield from needed(installed.requires or [], requirement.extras)


def environment_with(requirements, folder):
    """A new environment holding `requirements` alone: linked from this one, to save minutes."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    entries = {
        file.parts[0]: installed.locate_file(file.parts[0])
        for installed in needed(requirements)
        for file in installed.files
        if file.parts[0] not in ("..", "__pycache__")
    }
    for name, source in entries.items():
        (packages / name).symlink_to(source)
    return folder / "bin"


def assert_demo_runs_after_installing(source, tmp_path, build_tools=()):
    programs = environment_with(
        [*PROJECT["project"]["dependencies"], *build_tools], tmp_path / "environment"
    )
    install = ["install", "--no-index", "--no-build-isolation", source]
    output_of(*PIP, "--python", programs / "python", *install, cwd=tmp_path)
    outside = {"cwd": tmp_path, "env": {"PYTHONPATH": ""}}

    where = "import thetastream; print(thetastream.__file__)"
    assert Path(output_of(programs / "python", "-c", where, **outside)).is_relative_to(tmp_path)
    shown = output_of(programs / "thetastream", "demo", "--once", **outside)
    assert all(word in shown for word in ("batch", "sgd", "minibatch", "J"))


def test_a_built_wheel_runs_the_demo(tmp_path):
    output_of(*PIP, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", tmp_path, ROOT)
    [wheel] = tmp_path.glob("*.whl")
    assert_demo_runs_after_installing(wheel, tmp_path)


@pytest.mark.skipif(
    not (shutil.which("git") and (ROOT / ".git").exists()), reason="needs git and a checkout"
)
def test_an_installation_from_git_runs_the_demo(tmp_path):
    build_tools = PROJECT["build-system"]["requires"]
    assert_demo_runs_after_installing(f"git+{ROOT.as_uri()}", tmp_path, build_tools)
