"""PDF and Word files, made by the libraries that people make them with."""

import io
import zipfile

import docx
from PIL import Image
from reportlab import platypus
from reportlab.lib.styles import getSampleStyleSheet

NEW_PAGE = platypus.PageBreak()
GRID = [("GRID", (0, 0), (-1, -1), 0.5, "black")]


def paragraph(text):
    return platypus.Paragraph(text, getSampleStyleSheet()["BodyText"])


def picture():
    file = io.BytesIO()
    Image.new("L", (40, 56), "grey").save(file, "PNG")
    file.seek(0)
    return file


def scan():
    return platypus.Image(picture(), width=430, height=640)


def pdf(*parts, footer=None, **options):
    """A PDF of some paragraphs, given as text, and other flowables."""

    def draw_footer(canvas, document):
        if footer:
            canvas.drawString(72, 30, footer)
            canvas.drawRightString(520, 30, f"Page {document.page}")

    file = io.BytesIO()
    story = [paragraph(part) if isinstance(part, str) else part for part in parts]
    platypus.SimpleDocTemplate(file, **options).build(story, draw_footer, draw_footer)
    return file.getvalue()


def word(build):
    """The docx file that a function makes of an empty document."""
    document, file = docx.Document(), io.BytesIO()
    build(document)
    document.save(file)
    return file.getvalue()


def repacked(data, name, change):
    """An archive with one member changed."""
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    return file.getvalue()
