from abm.data.reader import read_interactions
from abm.settings.data_keys import DataSettings


def rows_of(data):
    """(user, item, liked) in the file's own ids."""
    return [
        (data.user_ids[user], data.item_ids[item], bool(liked))
        for user, item, liked in zip(data.users, data.items, data.liked, strict=True)
    ]


def read(path, **settings):
    return rows_of(read_interactions(path, DataSettings(**settings)))
