"""The scenarios that come with the package, and the components that some of them name."""

from pathlib import Path

_FOLDER = Path(__file__).parent / "bundled"


def bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_FOLDER.glob("*.toml"))}


def bundled_components() -> dict[str, Path]:
    """Plug-in files, each named as the component that it registers."""
    return {path.stem: path for path in sorted(_FOLDER.glob("*.py"))}
