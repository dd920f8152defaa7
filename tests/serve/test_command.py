"""`earnest serve`, as a real process that can be stopped and killed."""

import time

import pytest
from click.testing import CliRunner

from earnest import Journal
from earnest.cli import main
from tests.support import shop
from tests.support.serving import SHOP, TENANTS, Client, in_process
from tests.support.till import wait_until


def test_with_no_authenticate_it_is_on_loopback_behind_the_printed_token(monkeypatch):
    monkeypatch.delenv("EARNEST_TOKEN", raising=False)
    with in_process(*SHOP, "--steps=1") as (process, url), Client(url) as client:
        name, header = process.stdout.readline().strip().split(": ")
        assert url.startswith("http://127.0.0.1:")
        for wrong in ({}, {name: header[:-1]}, {name: "Bearer é".encode()}):
            assert client.get("/runs", headers=wrong).status_code == 401
        client.headers[name] = header
        assert client.start("price! tea").json()["reason"] == "steps"
    assert Journal().get("r").reason == "steps"


@pytest.mark.slow
def test_the_token_and_the_scope_can_be_chosen(monkeypatch):
    monkeypatch.setenv("EARNEST_TOKEN", "a-token-for-this-test")
    with in_process(*SHOP, "--scope=mine") as (_, url), Client(url) as client:
        client.headers["authorization"] = "bearer a-token-for-this-test"
        assert client.start("hello!").json()["ok"]
    assert Journal().get("r", scope="mine").ok


@pytest.mark.parametrize(
    ("flags", "token", "advice"),
    [
        (["--host=elsewhere.invalid"], "", "add --authenticate"),
        ([*TENANTS, "--scope=a"], "", "drop --scope"),
        (["--authenticate=tests.support.shop:authenticat"], "", "did you mean authenticate"),
        ([], "short", "16 ASCII characters"),
    ],
)
def test_a_mistake_is_refused_before_it_listens(flags, token, advice):
    result = CliRunner().invoke(main, ["serve", *SHOP, *flags], env={"EARNEST_TOKEN": token})
    assert result.exit_code == 2 and advice in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "status", "done"), [("peek!", "answered", ["peek", "peek"]), ("knock!", "paused", ["knock"])]
)
def test_a_killed_servers_run_is_taken_up_by_whoever_follows_it(served, task, status, done):
    with in_process(*SHOP, *TENANTS) as (process, url), Client(url) as client:
        client.start(task, wait=0)
        wait_until(shop.done)
        with served().stream("GET", "/runs/r/events") as response:
            process.kill()
            process.wait()
            shop.open_door()
            assert f'"status": "{status}"' in response.read().decode()
    assert shop.done() == done


@pytest.mark.slow
def test_a_server_that_is_told_to_stop_lets_a_write_end_and_leaves_the_run_open(served):
    with in_process(*SHOP, *TENANTS) as (process, url):
        with Client(url) as client:
            client.start("knock!", wait=0)
        wait_until(shop.done)
        process.terminate()
        time.sleep(1)
        assert process.poll() is None
        shop.open_door()
        process.wait(30)
    assert (served().get("/runs/r?wait=30").json()["ok"], shop.done()) == (True, ["knock"])
