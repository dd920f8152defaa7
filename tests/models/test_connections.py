import asyncio
import gc
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from earnest.core.model import ModelError
from earnest.models import connect
from tests.support.model_server import ModelServer, Partway, Turn, error
from tests.support.providers import Chat
from tests.support.served import HELLO, PROTOCOLS, ask

each_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)


@each_protocol
def test_one_connection_serves_a_loop_and_closes_with_it(serve, protocol):
    model, server = serve(protocol, error(503), Turn("Hi."))

    async def several():
        await model.prepare()
        with pytest.raises(ModelError):
            await model.complete(HELLO)
        for on_text in (None, None, [].append):
            await model.complete(HELLO, on_text)

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        asyncio.run(several())
        assert server.hung_up.acquire(timeout=10)
        gc.collect(1)
    assert (server.connections, [str(warning.message) for warning in caught]) == (1, [])


@each_protocol
def test_one_model_serves_the_loops_of_many_threads(serve, protocol):
    model, _ = serve(protocol, Turn("Hi."))
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(lambda _: ask(model).text, range(18))) == ["Hi."] * 18


def test_calls_do_not_queue_for_a_connection(serve):
    together = threading.Barrier(150, timeout=60)

    def when_all_have_come(body):
        together.wait()
        return Turn("Hi.")

    model, _ = serve("chat", when_all_have_come)

    async def crowd():
        return await asyncio.gather(*(model.complete(HELLO) for _ in range(150)))

    assert {reply.text for reply in asyncio.run(crowd())} == {"Hi."}


def test_calls_refused_together_may_all_try_again(serve):
    model, _ = serve("chat", error(400, "Not supported.", param="max_tokens"))

    async def crowd():
        return await asyncio.gather(*(model.complete(HELLO) for _ in range(5)), return_exceptions=True)

    assert {fault.kind for fault in asyncio.run(crowd())} == {"parameter"}


@each_protocol
def test_cancelling_hangs_up_so_that_generation_stops(serve, protocol):
    model, server = serve(protocol, Partway(Turn("Half an answer"), "ping"))

    async def cancelled():
        call = asyncio.create_task(model.complete(HELLO, lambda text: call.cancel()))
        await asyncio.wait([call])
        return call.cancelled(), await asyncio.to_thread(server.hung_up.acquire, timeout=10)

    assert asyncio.run(cancelled()) == (True, True)


def test_a_proxy_carries_requests_except_to_loopback(serve, monkeypatch):
    class Proxy(Chat):
        def check(self, path, headers, body):
            assert path == "http://models.invalid/v1/chat/completions"

    direct, _ = serve("chat", Turn("Direct."))
    with ModelServer(Proxy(), Turn("Proxied.")) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "other.invalid")
        distant = connect("chat:x", base_url="http://models.invalid/v1")
        assert (ask(distant).text, ask(direct).text) == ("Proxied.", "Direct.")
