"""A fresh Postgres database for each test, on the server that .ci/services starts."""

import os
import uuid
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest


def administer(sql, *values):
    """Run a statement on the server, outside any test's database."""
    import psycopg

    with psycopg.connect(server_url(), autocommit=True) as connection:
        connection.execute(sql, values or None)


def server_url():
    if "EARNEST_TEST_POSTGRES" not in os.environ:
        pytest.fail("Set EARNEST_TEST_POSTGRES to a server's URL, or start one with: source .ci/services")
    return os.environ["EARNEST_TEST_POSTGRES"]


def database_name(url):
    return urlsplit(url).path[1:]


@contextmanager
def fresh_database():
    name = f"test_{uuid.uuid4().hex}"
    administer(f"CREATE DATABASE {name}")
    try:
        yield urlsplit(server_url())._replace(path=f"/{name}").geturl()
    finally:
        administer(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def postgres_url():
    with fresh_database() as url:
        yield url


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.heavy)])
def store_url(request, tmp_path):
    """Runs a test once on each kind of store."""
    if request.param == "sqlite":
        yield str(tmp_path / "journal.db")
    else:
        with fresh_database() as url:
            yield url
