"""Small real projects for the workspace tools to work on."""

import asyncio
import inspect
import shlex
import sys

import pytest

from earnest import Context
from earnest.tools import workspace

PYTEST = f"{shlex.quote(sys.executable)} -m pytest -q"
# Installed plugins take longer to load than these projects take to test.
QUICK = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

PYTHON_SHOP = {
    "rates.py": "TAX = 0.5\n",
    "shop.py": "from rates import TAX\n\n\ndef total(net):\n    return net + net * TAX\n",
    "test_shop.py": (
        "from shop import total\n\n\ndef test_nothing():\n    assert total(0) == 0\n\n\n"
        "def test_tax():\n    assert total(100) == 125\n"
    ),
}
NODE_SHOP = {
    "package.json": '{"scripts": {"test": "node --test"}}\n',
    "rates.js": "exports.TAX = 0.5;\n",
    "shop.js": "const { TAX } = require('./rates');\nexports.total = (net) => net + net * TAX;\n",
    "shop.test.js": (
        "const test = require('node:test');\nconst assert = require('node:assert');\n"
        "const { total } = require('./shop');\ntest('tax', () => assert.equal(total(100), 125));\n"
    ),
}


@pytest.fixture
def root(tmp_path, monkeypatch):
    """An empty project, with the records of edits kept beside it."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def context(run_id="run", scope=None):
    return Context(deps=None, inputs={}, labels={}, run_id=run_id, scope=scope, findings=[], key="key")


class Hands:
    """Calls a workspace's tools as one run would."""

    def __init__(self, root, run_id="run", scope=None, **options):
        self.tools = {tool.name: tool for tool in workspace(root, **options)}
        self.context = context(run_id, scope)

    def __getattr__(self, name):
        def call(*args, **kwargs):
            tool = self.tools[name]
            result = tool(*args, **kwargs, **({} if tool.effect == "read" else {"ctx": self.context}))
            return asyncio.run(result) if inspect.iscoroutine(result) else result

        return call
