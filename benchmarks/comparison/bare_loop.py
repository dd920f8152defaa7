"""The loop that people write by hand: JSON ReAct with one example, an enforced schema and a step cap.

A tool's error goes back to the model as an observation, and the model may give up.
"""

import inspect
import json

from world import STEPS

PROMPT = """\
Answer the question with the tools. Reply with one JSON object a turn.

Tools:
{tools}
- final_answer(answer): Give the answer.
- give_up(reason): Say that the task cannot be done.

Example:
Question: What is 6 times 7?
{{"thought": "I need the product.", "action": "calculate", "action_input": {{"expression": "6 * 7"}}}}
Observation: 42
{{"thought": "I have it.", "action": "final_answer", "action_input": {{"answer": "It is 42."}}}}"""


def closed(**fields):
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def run(complete, functions, task):
    """`complete(messages, schema)` gives a reply's text and the tokens that it used."""
    tools = {function.__name__: function for function in functions}
    takes = {name: list(inspect.signature(function).parameters) for name, function in tools.items()}
    listed = [
        f"- {name}({', '.join(takes[name])}): {' '.join(tools[name].__doc__.split())}" for name in tools
    ]
    text = {"type": "string"}
    options = [
        closed(thought=text, action={"const": name}, action_input=closed(**dict.fromkeys(fields, text)))
        for name, fields in (takes | {"final_answer": ["answer"], "give_up": ["reason"]}).items()
    ]
    messages = [("system", PROMPT.format(tools="\n".join(listed))), ("user", f"Question: {task}")]
    outcome = {"status": "steps", "ok": False, "answer": "", "tokens": 0, "calls": []}
    for _ in range(STEPS):
        reply, tokens = complete(messages, {"anyOf": options})
        outcome["tokens"] += tokens
        try:
            step = json.loads(reply)
            action, arguments = step["action"], step["action_input"]
            if action not in tools:
                return outcome | {
                    "status": action,
                    "ok": action != "give_up",
                    "answer": next(iter(arguments.values())),
                }
            outcome["calls"].append(f"{action}({arguments})")
            observation = tools[action](**arguments)
        except Exception as error:
            observation = f"Error: {error}"
        messages += [("assistant", reply), ("user", f"Observation: {observation}")]
    return outcome
