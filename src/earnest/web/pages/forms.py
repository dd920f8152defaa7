"""What a person can do. Each takes the id in the address and the fields, and says where to go next."""

from earnest.support.errors import UsageError
from earnest.web import decisions
from earnest.web.render import link
from earnest.web.site import Form, Site


def decide(site: Site, subject: str, form: Form) -> str:
    site.resumer.way(site.summary(subject))  # Notes a worker before it wakes.
    decisions.decide(site.journal, subject, site.scope, form)
    story = site.story(subject)
    # A run that went on now would hold its lease against the person's next decision.
    if story.status == "paused" and not story.waiting:
        site.resumer.resume(story.summary)
    return link("run", id=subject)


def resume(site: Site, subject: str, form: Form) -> str:
    site.resumer.resume(site.summary(subject))
    return link("run", id=subject)


def undo(site: Site, subject: str, form: Form) -> str:
    story = site.story(subject)
    if decisions.fingerprint(story.state) != form.get("shown"):
        raise UsageError("This run has changed since it was shown, so nothing was undone; look at it again.")
    site.resumer.undo(story.summary)
    return link("run", id=subject)


def cancel(site: Site, subject: str, form: Form) -> str:
    site.journal.cancel(subject, scope=site.scope)
    return link("run", id=subject)


def forget(site: Site, subject: str, form: Form) -> str:
    site.memory.forget(subject, scope=site.scope)
    return link("memory")
