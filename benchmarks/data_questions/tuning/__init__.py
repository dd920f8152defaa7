"""The questions that prompts and checks are tuned on."""

from data_questions.tuning import bikes, clinic, farm, school, shop

FOLDERS = [shop.FOLDER, clinic.FOLDER, school.FOLDER, bikes.FOLDER, farm.FOLDER]
