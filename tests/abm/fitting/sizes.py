"""A log and settings that fit in a second or two."""

SMALL = {"users": 80, "creators": 16, "rounds": 40, "dimensions": 3}
QUICK = {"dimensions": 3, "fit.refits": 10}
