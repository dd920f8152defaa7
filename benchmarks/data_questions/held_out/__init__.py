"""Held-out questions, written by a model that saw neither the product nor the tuning set."""

from . import garage, guesthouse, household, library, timesheets

FOLDERS = [household.FOLDER, library.FOLDER, guesthouse.FOLDER, garage.FOLDER, timesheets.FOLDER]
