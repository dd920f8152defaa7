"""Answers that cite a file and a page."""

import pytest

from earnest.cli.display import show_result
from tests.support.claims import answering, reading
from tests.support.programs import run_programs

FOUND = {
    "count": 4,
    "passages": [
        {"source": "hr/Terms 2024.pdf", "page": 7, "text": "Refunds are paid within 14 days. See page 40."},
        {"source": "hr/Terms 2024.pdf", "page": 9, "text": "Parcels ship from Rotterdam, and cost $35."},
        {"source": "fees.pdf", "page": 7, "text": "The late fee is $60 from 2024-03-01."},
        {"source": "pets.docx", "text": "Up to 21 dogs are welcome."},
    ],
    "notes": ["Not read in fees.pdf: pages 15-17 (a scan with no text; it needs OCR)."],
}
FETCHED = {
    "url": "https://example.org/terms.pdf",
    "text": "[Page 7]\n\nRefunds are paid within 14 days.\n\n[Page 9]\n\nParcels cost $35.",
}


@pytest.mark.parametrize(
    "answer",
    [
        "Refunds take 14 days (hr/Terms 2024.pdf, page {}).",
        "Refunds take 14 days [Terms 2024.pdf, p. {}].",
        "Refunds take 14 days. (Source: `Terms 2024.pdf`, p.{})",
        "Refunds take 14 days (Terms 2024.pdf#page={}).",
        "Refunds take 14 days (page {}).",
        "Refunds take 14 days.\n\n**Source:** Terms 2024.pdf, Page {}",
        "14 days\nFile: Terms 2024.pdf\nPage: {}",
        "According to page {} of Terms 2024.pdf, refunds take 14 days.",
        "Terms 2024.pdf (page {}) says that refunds take 14 days.",
        "Refunds take 14 days (Terms 2024.pdf, pp. {0}-{0}), and the late fee is $60 (fees.pdf, page 7).",
        "Parcels cost $35 on page 9, and refunds take 14 days on page {}.",
        "Refunds take 14 days. The fee is $60.\n\nSources:\n- Terms 2024.pdf, page {}\n- fees.pdf, page 7",
        "Erstattungen dauern 14 Tage (Terms 2024.pdf, S. {}).",
        "Refunds are paid promptly (Terms 2024.pdf, page {}).",
    ],
)
def test_only_the_page_that_says_it_may_be_cited(answer):
    ran = answering(answer.format(7), FOUND)
    assert ran.outcome == "answered", ran.result.detail
    for page in (9, 14):
        assert answering(answer.format(page), FOUND).outcome == "unverified/untraced", page


@pytest.mark.parametrize(
    ("result", "true", "false"),
    [
        (FOUND, "The late fee is $60 (fees.pdf, page 7).", "The late fee is $60 (Terms 2024.pdf, page 7)."),
        (FOUND, "Up to 21 dogs may come (pets.docx).", "Up to 21 dogs may come (pets.docx, page 7)."),
        (FOUND, "Rotterdam (Terms 2024.pdf, page 9)", "Rotterdam (Terms 2024.pdf, page 7)"),
        (FOUND, "Refunds take 14 days; see page 40.", "Refunds take 14 days; see page 41."),
        (FOUND, "Page 16 of fees.pdf is a scan.", "Page 18 of fees.pdf is a scan."),
        (FOUND, "Refunds take 14 days.", "Refunds take 9 days."),
        (FOUND, '{"days": 14, "page": 7}', '{"days": 7, "page": 7}'),
        (FETCHED, "Refunds take 14 days (terms.pdf, page 7).", "Refunds take 14 days (terms.pdf, page 9)."),
        (FETCHED, "Refunds take 14 days.", "Refunds take 9 days."),
    ],
)
def test_a_page_vouches_for_its_own_text_and_its_number_for_nothing_else(result, true, false):
    ran = answering(true, result)
    assert ran.outcome == "answered", ran.result.detail
    assert answering(false, result).outcome == "unverified/untraced"


def test_a_bare_page_number_answers_a_question_about_pages():
    assert answering("9", FOUND, task="Which page is about parcels?").outcome == "answered"


def test_the_model_is_told_the_right_page():
    assert "hr/Terms 2024.pdf, page 9 does" in answering("Parcels cost $35 (page 7).", FOUND).told()


@pytest.mark.parametrize(
    ("result", "answer", "claim", "place"),
    [
        (FOUND, "Parcels cost $35.", "$35", "hr/Terms 2024.pdf, page 9"),
        (FOUND, "The late fee applies from 1 March 2024.", "1 March 2024", "fees.pdf, page 7"),
        (FOUND, "21 dogs may come.", "21", "pets.docx"),
        (FOUND, "Rotterdam", "Rotterdam", "hr/Terms 2024.pdf, page 9"),
        (FETCHED, "Parcels cost $35.", "$35", "https://example.org/terms.pdf, page 9"),
    ],
)
def test_evidence_names_the_file_and_page_though_the_answer_does_not(result, answer, claim, place):
    evidence = answering(answer, result).result.evidence[claim]
    assert (evidence.document, evidence.via) == (place, f"{place}, from read()")


def test_the_command_line_shows_the_page_of_what_a_program_picked_out(capsys):
    ran = run_programs("answer = read()['passages'][1]['text'].split()[-1]", tools=[reading(FOUND)])
    show_result(ran.result)
    assert "$35 ← hr/Terms 2024.pdf, page 9" in capsys.readouterr().err


def test_a_program_may_cite_the_page_that_it_read():
    program = """
best = read()['passages'][0]
answer = f"{best['text']} ({best['source']}, page {best['page']})"
"""
    assert run_programs(program, tools=[reading(FOUND)]).outcome == "answered"
