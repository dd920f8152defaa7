"""A real `earnest ui` process, and a way to read its pages and post its forms with no browser."""

import subprocess
import sys
from contextlib import contextmanager
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import urlencode

import httpx2

ROOT = Path(__file__).parents[2]
_VOID = ("input", "meta", "link", "br", "hr")


class Element:
    def __init__(self, tag="", attributes=()):
        self.tag, self.attributes, self.children = tag, dict(attributes), []

    def __getitem__(self, name):
        return self.attributes[name]

    @property
    def raw_text(self):
        return "".join(child if isinstance(child, str) else child.raw_text for child in self.children)

    @property
    def text(self):
        return " ".join(self.raw_text.split())

    def all(self, *path):
        """Each step of the path is a tag, a `#id` or a `.class`."""
        found = []
        for child in self.children:
            if isinstance(child, Element):
                classes = [f".{name}" for name in child.attributes.get("class", "").split()]
                if path[0] in (child.tag, f"#{child.attributes.get('id')}", *classes):
                    found += child.all(*path[1:]) if path[1:] else [child]
                found += [deeper for deeper in child.all(*path) if deeper not in found]
        return found

    def one(self, *path):
        (found,) = self.all(*path)
        return found

    def texts(self, *path):
        return [element.text for element in self.all(*path)]


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element()]

    def handle_starttag(self, tag, attributes):
        self.open[-1].children.append(element := Element(tag, attributes))
        if tag not in _VOID:
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)


def parse(html):
    parser = _Parser()
    parser.feed(html)
    return parser.open[0]


class Viewer:
    def __init__(self, store, url, http):
        self.store, self.url, self.http = store, url, http
        self.origin = url.rsplit("/", 2)[0]

    def get(self, page="", headers=None, **query):
        return self.http.get(self.url + page.removeprefix("./"), params=query or None, headers=headers)

    def page(self, page="", **query):
        response = self.get(page, **query)
        assert response.status_code == 200, response.text[-500:]
        return parse(response.text)

    def run(self, run_id):
        return self.page("run", id=run_id)

    def submit(self, form, headers=None, **fields):
        hidden = {box["name"]: box["value"] for box in form.all("input") if box["type"] == "hidden"}
        headers = {"Origin": self.origin} if headers is None else headers
        return self.http.post(self.url + form["action"][2:], data=hidden | fields, headers=headers)


@contextmanager
def viewing(store, *flags):
    command = [sys.executable, "-m", "earnest", "ui", "--store", str(store), *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as process:
        try:
            with httpx2.Client(trust_env=False, timeout=60, verify=False) as http:
                yield Viewer(store, process.stdout.readline().strip(), http)
        finally:
            process.terminate()


def run_url(viewer, run_id):
    return f"{viewer.url}run?{urlencode({'id': run_id})}"
