"""The held-out questions: model-written, about made-up data, without sight of the product or its prompts."""

from data_questions.held_out import set_a, set_b, set_c, set_d, set_e

FOLDERS = [set_a.FOLDER, set_b.FOLDER, set_c.FOLDER, set_d.FOLDER, set_e.FOLDER]
