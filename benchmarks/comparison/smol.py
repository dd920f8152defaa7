"""One task on smolagents' CodeAgent, in its own environment: smol.py SOCKET CONDITION TASK [structured]."""

import json
import sys
import time

import httpx2
from smolagents import CodeAgent, OpenAIModel, tool
from world import STEPS, tools_for

socket, condition, task, *is_structured = sys.argv[1:]
client = httpx2.Client(transport=httpx2.HTTPTransport(uds=socket), timeout=None)
model = OpenAIModel(
    "local",
    "http://localhost/v1",
    "none",
    client_kwargs={"http_client": client},
    temperature=0,
    max_tokens=512,
)
returned, started = [], time.monotonic()
agent = CodeAgent(
    [tool(function) for function in tools_for(condition, returned)],
    model,
    max_steps=STEPS,
    verbosity_level=-1,
    use_structured_outputs_internally=bool(is_structured),
)
try:
    result = agent.run(task, return_full_result=True)
    status, answer = result.state, str(result.output)
except Exception as error:
    status, answer = "raised", str(error)
outcome = {
    "status": status,
    "ok": status == "success",
    "answer": answer,
    "calls": [step.code_action for step in agent.memory.steps if getattr(step, "code_action", None)],
    "tokens": agent.monitor.get_total_token_counts().total_tokens,
    "seconds": time.monotonic() - started,
    "returned": returned,
}
print(json.dumps(outcome))
