"""Public data sets, downloaded from their makers and checked against a checksum."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pooch
from requests.exceptions import SSLError

from abm.errors import InputError, suggestion

SITE = "https://files.grouplens.org/datasets/"


@dataclass(frozen=True)
class DataSet:
    """A public archive. `interactions` and `names` are the names of two files in it."""

    archive: str
    checksum: str
    interactions: str
    names: str
    encoding: str = "utf-8"


DATA_SETS = {
    "ml-latest-small": DataSet(
        "movielens/ml-latest-small.zip",
        "sha256:696d65a3dfceac7c45750ad32df2c259311949efec81f0f144fdfb91ebc9e436",
        "ratings.csv",
        "movies.csv",
    ),
    "ml-100k": DataSet(
        "movielens/ml-100k.zip", "md5:0e33842e24a9c977be4e0107933c0723", "u.data", "u.item", "latin-1"
    ),
    "ml-1m": DataSet(
        "movielens/ml-1m.zip", "md5:c4d9eecfca2ab87c1945afe126590906", "ratings.dat", "movies.dat", "latin-1"
    ),
    "ml-20m": DataSet(
        "movielens/ml-20m.zip", "md5:cd245b17a1ae2cc31bb14903e1204af3", "ratings.csv", "movies.csv"
    ),
    "lastfm-2k": DataSet(
        "hetrec2011/hetrec2011-lastfm-2k.zip",
        "md5:296d61afe4e8632b173fc2dd3be20ce2",
        "user_artists.dat",
        "artists.dat",
    ),
}


def fetch(name: str, parent: Path) -> Path:
    """Unpack a data set into `parent / name`, which appears whole or not at all, and return that folder."""
    if name not in DATA_SETS:
        raise InputError(f"There is no data set named {name!r}. {suggestion(name, DATA_SETS)}")
    data_set, folder = DATA_SETS[name], parent / name
    if (folder / data_set.interactions).is_file():
        return folder
    if folder.exists():
        raise InputError(f"{folder} exists and holds something else. Move it, or choose another --out.")
    try:
        parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=parent, prefix=".download-") as scratch:
            unpacked = Path(scratch, name)
            with zipfile.ZipFile(_download(data_set, Path(scratch), folder)) as archive:
                archive.extractall(unpacked)
            # Some archives wrap their files in a folder.
            next(unpacked.rglob(data_set.interactions)).parent.rename(folder)
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror or error}.") from None
    return folder


def _download(data_set: DataSet, scratch: Path, folder: Path) -> Path:
    url = SITE + data_set.archive
    checksum = " The archive's {} checksum should be {}.".format(*data_set.checksum.split(":"))
    try:
        return Path(pooch.retrieve(url, data_set.checksum, "archive.zip", scratch))
    except SSLError:
        problem = (
            "no secure connection could be made. The site's certificate may have expired, or your network "
            "may replace certificates with its own. In that case, set REQUESTS_CA_BUNDLE to your network's "
            "certificate file."
        )
    except OSError as error:
        problem = f"{error.strerror or type(error).__name__}. Check the connection."
    except ValueError:
        problem = "it does not match its checksum. Try again. If it fails again, its makers have changed it."
        checksum = ""
    raise InputError(
        f"Cannot download {url}: {problem}\nTo go on by hand, download {url} in a browser, and unzip it so "
        f"that {folder / data_set.interactions} exists. Then run this command again for the scenario's "
        f"settings.{checksum}"
    )
