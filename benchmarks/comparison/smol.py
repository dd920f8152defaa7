"""One task on smolagents, in its own environment: smol.py SOCKET CONDITION TASK code|structured|tools."""

import json
import sys
import time
from functools import partial

import httpx2
from smolagents import CodeAgent, OpenAIModel, ToolCallingAgent, tool
from world import STEPS, tools_for

socket, condition, task, kind = sys.argv[1:]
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
build = partial(CodeAgent, use_structured_outputs_internally=kind == "structured")
agent = (ToolCallingAgent if kind == "tools" else build)(
    [tool(function) for function in tools_for(condition, returned)],
    model,
    max_steps=STEPS,
    verbosity_level=-1,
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
    "calls": [step.model_output for step in agent.memory.steps if hasattr(step, "model_output")],
    "tokens": agent.monitor.get_total_token_counts().total_tokens,
    "seconds": time.monotonic() - started,
    "returned": returned,
}
print(json.dumps(outcome))
