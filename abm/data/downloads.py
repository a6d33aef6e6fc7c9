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
    terms: str = "Its terms of use are in the README there."


@dataclass(frozen=True)
class LooseFiles:
    """A public data set with no archive: the address of a folder, and the checksum of each file in it."""

    address: str
    checksums: dict[str, str]
    interactions: str
    names: str
    terms: str
    encoding: str = "utf-8"


DATA_SETS: dict[str, DataSet | LooseFiles] = {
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
    "movietweetings": LooseFiles(
        "https://raw.githubusercontent.com/sidooms/MovieTweetings/"
        "4d8280a3f1ea83e3e23f13d1710d19f43564274f/snapshots/100K/",
        {
            "ratings.dat": "sha256:c0dd868c2632d10002ebc928ddc5345f33adeaa59eca52c2941c26a2c5e36fd6",
            "movies.dat": "sha256:e63fb84bc734e3c574f135634a40d3cbafab22b8f94f5fc0b80f80d1d2076efc",
        },
        "ratings.dat",
        "movies.dat",
        "It is by Dooms, De Pessemier and Martens (2013), under the MIT licence.",
    ),
}


def fetch(name: str, parent: Path) -> Path:
    """Unpack a data set into `parent / name`, which appears whole or not at all, and return that folder."""
    if name not in DATA_SETS:
        raise InputError(f"There is no data set named {name!r}. {suggestion(name, DATA_SETS)}")
    data_set = DATA_SETS[name]
    folder = parent / name
    if (folder / data_set.interactions).is_file():
        return folder
    if folder.exists():
        raise InputError(f"{folder} exists and holds something else. Move it, or choose another --out.")
    try:
        parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=parent, prefix=".download-") as scratch:
            unpacked = Path(scratch, name)
            if isinstance(data_set, LooseFiles):
                urls = " and ".join(data_set.address + file for file in data_set.checksums)
                by_hand = f"download {urls} in a browser, and save them in {folder}"
                for file, checksum in data_set.checksums.items():
                    _download(data_set.address + file, checksum, unpacked / file, by_hand)
            else:
                url = SITE + data_set.archive
                wanted = folder / data_set.interactions
                by_hand = f"download {url} in a browser, and unzip it so that {wanted} exists"
                packed = Path(scratch, "archive.zip")
                _download(url, data_set.checksum, packed, by_hand)
                with zipfile.ZipFile(packed) as archive:
                    archive.extractall(unpacked)
            # Some archives wrap their files in a folder.
            next(unpacked.rglob(data_set.interactions)).parent.rename(folder)
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror or error}.") from None
    return folder


def _download(url: str, expected: str, path: Path, by_hand: str) -> None:
    checksum = " The {} checksum of {} should be {}.".format(
        expected.partition(":")[0], url.rpartition("/")[2], expected.partition(":")[2]
    )
    try:
        pooch.retrieve(url, expected, path.name, path.parent)
        return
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
        f"Cannot download {url}: {problem}\nTo go on by hand, {by_hand}. Then run this command again for the "
        f"scenario's settings.{checksum}"
    )
