"""The questions that prompts and checks are tuned on."""

from . import bikes, clinic, farm, garage, guesthouse, household, library, school, shop, timesheets

_SETS = (shop, clinic, school, bikes, farm, household, library, guesthouse, garage, timesheets)
FOLDERS = [each.FOLDER for each in _SETS]
