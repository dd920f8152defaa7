"""A saved e-mail as text. In the file itself, words and figures are encoded, and broken across lines."""

import email
import email.policy

from earnest.support.documents.content import Content, Unreadable
from earnest.support.html import read_page
from earnest.support.text import counted

_HEADERS = ("From", "To", "Cc", "Date", "Subject")


def read_mail(data: bytes) -> Content:
    try:
        message = email.message_from_bytes(data, policy=email.policy.default)
        headers = "\n".join(f"{name}: {message[name]}" for name in _HEADERS if name in message)
        body = message.get_body(("plain", "html"))
        text = body.get_content() if body else ""
        attachments = sum(part.is_attachment() for part in message.walk())
    except (LookupError, ValueError, RecursionError) as error:
        raise Unreadable("a damaged e-mail") from error
    if body and body.get_content_subtype() == "html":
        text = read_page(text).text
    return Content(
        [f"{headers}\n\n{text}"], left_out=[counted(attachments, "attachment")] if attachments else []
    )
