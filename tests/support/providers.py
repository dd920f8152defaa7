"""Each provider's rules and wire format, for ModelServer. Field names are checked against the SDKs' types."""

import hashlib
import itertools
import json
import re
from functools import cache
from importlib import import_module

from tests.support.model_server import require

KEY = "test-key-0123456789"
_numbers = itertools.count(1)


@cache
def _fields(sdk_type):
    module, _, name = sdk_type.rpartition(".")
    return getattr(import_module(module), name).__annotations__


def fits(value, sdk_type, *also):
    fields = _fields(sdk_type)
    for name in value:
        require(name in fields or name in also, f"Unknown parameter: '{name}'.", param=name)
    for name, hint in fields.items():
        require(name in value or "Required[" not in str(hint), f"Missing required parameter: '{name}'.")


def nodes(schema):
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", [])]
    for node in inner + ([schema["items"]] if "items" in schema else []):
        yield from nodes(node)


def check_strict(schema, all_required, banned):
    for node in nodes(schema):
        require("type" in node or "anyOf" in node, "Invalid schema: a 'type' key is needed.")
        require(not node.keys() & banned, f"Invalid schema: {node.keys() & banned} is not permitted.")
        if node.get("type") == "object":
            require(node.get("additionalProperties") is False, "Invalid schema: objects must be closed.")
            complete = set(node["required"]) == set(node["properties"])
            require(complete or not all_required, "Invalid schema: every property must be required.")


def halves(text):
    return [part for part in (text[: len(text) // 2], text[len(text) // 2 :]) if part]


class Chat:
    def __init__(self, key=None):
        self.key, self.thoughtful = key, set()

    def check(self, path, headers, body):
        require(path == "/v1/chat/completions", "No such path.", status=404)
        require(not self.key or headers["authorization"] == f"Bearer {self.key}", "Bad key.", status=401)
        fits(body, "openai.types.chat.completion_create_params.CompletionCreateParamsBase", "stream")
        require(body.get("stream") or "stream_options" not in body, "stream_options needs stream.")
        require(body.get("tools") != [], "tools is too short.")
        require(not (body.get("tools") and body.get("response_format")), "A schema excludes tools.")
        require("schema" in body.get("response_format", {"json_schema": ["schema"]})["json_schema"], "Flat.")
        waiting, role = [], None
        for at, message in enumerate(body["messages"]):
            require(at == 0 or message["role"] != "system", "The system message must come first.")
            require(role == "tool" or role != message["role"], "Roles must alternate.")
            role = message["role"]
            if role == "tool":
                require(message["tool_call_id"] in waiting, "A tool message answers no call.")
                require(isinstance(message["content"], str), "A tool message holds only text.")
                waiting.remove(message["tool_call_id"])
                continue
            require(not waiting, "Every call needs a result.")
            for call in message.get("tool_calls", []):
                require(
                    re.fullmatch(r"\{.*\}", call["function"]["arguments"], re.S), "Arguments are not JSON."
                )
                require(
                    call["id"] not in self.thoughtful or "reasoning_content" in message, "Missing thoughts."
                )
                waiting.append(call["id"])
        require(not waiting, "Every call needs a result.")

    def reply(self, turn, body):
        calls = [
            {
                "id": f"call_{next(_numbers)}",
                "type": "function",
                "function": {"name": n, "arguments": json.dumps(a)},
            }
            for n, a in turn.calls
        ]
        message = {"role": "assistant", "content": turn.text or None, "tool_calls": calls}
        if turn.thinks:
            message["reasoning_content"] = ""
            self.thoughtful |= {call["id"] for call in calls}
        reason = {"stop": "tool_calls" if calls else "stop", "length": "length", "filtered": "content_filter"}
        usage = {
            "prompt_tokens": 1000,
            "completion_tokens": 20,
            "prompt_tokens_details": {"cached_tokens": 600},
            "completion_tokens_details": {"reasoning_tokens": 5},
        }
        return {"choices": [{"message": message, "finish_reason": reason[turn.finish]}], "usage": usage}

    def events(self, reply, body):
        message, reason = reply["choices"][0].values()
        deltas = [{name: message[name] for name in ("role", "reasoning_content") if name in message}]
        deltas += [{"content": part} for part in halves(message["content"] or "")]
        for index, call in enumerate(message["tool_calls"]):
            pieces = [call | {"function": {"name": call["function"]["name"], "arguments": ""}}]
            pieces += [{"function": {"arguments": part}} for part in halves(call["function"]["arguments"])]
            deltas += [{"tool_calls": [piece | {"index": index}]} for piece in pieces]
        chunks = [{"choices": [{"delta": delta, "finish_reason": None}]} for delta in deltas]
        chunks.append({"choices": [{"delta": {}, "finish_reason": reason}]})
        usage = [{"choices": [], "usage": reply["usage"]}] if "stream_options" in body else []
        return [*chunks, *usage, "[DONE]"]


class Responses:
    path = "/v1/responses"
    _types = {
        "function_call": "response_function_tool_call_param.ResponseFunctionToolCallParam",
        "function_call_output": "response_input_param.FunctionCallOutput",
        "reasoning": "response_reasoning_item_param.ResponseReasoningItemParam",
        "message": "easy_input_message_param.EasyInputMessageParam",
    }

    def __init__(self, key=KEY):
        self.key, self.stored, self.reasoning_before = key, {}, {}

    def check(self, path, headers, body):
        require(path == self.path, "No such path.", status=404)
        require(headers["authorization"] == f"Bearer {self.key}", "Bad key.", status=401)
        self.check_fields(body)
        require(body["max_output_tokens"] >= 16, "max_output_tokens is below its minimum.")
        for shape in [*body.get("tools", []), *filter(None, [body.get("text", {}).get("format")])]:
            schema = shape.get("parameters") or shape["schema"]
            require(schema.get("type") == "object", "Invalid schema: the root must be an object.")
            if shape["strict"]:
                check_strict(schema, True, {"oneOf", "default", "allOf", "uniqueItems"})
        previous = body.get("previous_response_id")
        known = previous is None or previous in self.stored
        require(
            known, f"Previous response with id '{previous}' not found.", code="previous_response_not_found"
        )
        items = self.stored.get(previous, []) + body["input"]
        for at, item in enumerate(items):
            also = ("id", "status") if item["type"] == "message" else ()
            fits(item, f"openai.types.responses.{self._types[item['type']]}", *also)
            if needed := self.reasoning_before.get(item.get("id")):
                require(items[at - 1] == needed, f"Item '{item['id']}' lacks its reasoning item.")
        calls, results = ([i["call_id"] for i in items if i["type"] == t] for t in list(self._types)[:2])
        require(sorted(calls) == sorted(results) == sorted(set(calls)), "Calls and outputs do not pair up.")

    def check_fields(self, body):
        fits(body, "openai.types.responses.response_create_params.ResponseCreateParamsBase", "stream")
        for tool in body.get("tools", []):
            fits(tool, "openai.types.responses.function_tool_param.FunctionToolParam")

    def reply(self, turn, body):
        number = next(_numbers)
        said = {"type": "message", "id": f"msg_{number}", "role": "assistant", "status": "completed"}
        said |= {"phase": "commentary" if turn.calls else "final_answer"}
        output = [said | {"content": [{"type": "output_text", "text": turn.text}]}] if turn.text else []
        for at, (name, arguments) in enumerate(turn.calls):
            ids = {"id": f"fc_{number}_{at}", "call_id": f"call_{number}_{at}"}
            output.append({"type": "function_call", **ids, "name": name, "arguments": json.dumps(arguments)})
        if turn.thinks:
            thought = {"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": "e"}
            self.reasoning_before[output[0]["id"]] = thought
            output.insert(0, thought)
        if body.get("store", True):
            self.stored[f"resp_{number}"] = (
                self.stored.get(body.get("previous_response_id"), []) + body["input"] + output
            )
        reason = {"length": "max_output_tokens", "filtered": "content_filter"}.get(turn.finish)
        return {
            "id": f"resp_{number}",
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "error": None,
            "output": output,
            "usage": {
                "input_tokens": 1000,
                "output_tokens": 20,
                "input_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 0},
                "output_tokens_details": {"reasoning_tokens": 5},
            },
        }

    def events(self, reply, body):
        events = [{"type": "response.created", "response": {"id": reply["id"], "status": "in_progress"}}]
        for item in reply["output"]:
            for part in item.get("content", []):
                events += [{"type": "response.output_text.delta", "delta": p} for p in halves(part["text"])]
                events.append({"type": "response.output_text.done", "text": part["text"]})
            events.append({"type": "response.output_item.done", "item": item})
        return [*events, {"type": f"response.{reply['status']}", "response": reply}]


class Azure(Responses):
    path = "/openai/v1/responses"


class Foundry(Responses):
    path = "/api/projects/demo/openai/v1/responses"

    def check_fields(self, body):
        require(body["agent_reference"]["type"] == "agent_reference", "Bad agent_reference.")
        for name in ("tools", "text", "instructions", "model", "agent"):
            require(name not in body, "Not allowed when agent is specified.", param=name)
        super().check_fields({name: value for name, value in body.items() if name != "agent_reference"})


class Anthropic:
    """Thinking is signed over the system prompt, the tools and every earlier message."""

    _types = {
        "text": "text_block_param.TextBlockParam",
        "image": "image_block_param.ImageBlockParam",
        "document": "document_block_param.DocumentBlockParam",
        "thinking": "thinking_block_param.ThinkingBlockParam",
        "tool_use": "tool_use_block_param.ToolUseBlockParam",
        "tool_result": "tool_result_block_param.ToolResultBlockParam",
    }

    def __init__(self, key=KEY):
        self.key = key

    def check(self, path, headers, body):
        require(path == "/v1/messages", "No such path.", status=404)
        require(
            self.key in (headers["x-api-key"], (headers["authorization"] or "")[7:]), "Bad key.", status=401
        )
        require(headers["anthropic-version"], "anthropic-version is required.")
        fits(body, "anthropic.types.message_create_params.MessageCreateParamsBase", "stream")
        require(body.get("tool_choice", {"type": "auto"})["type"] == "auto", "tool_choice cannot be forced.")
        require(body["max_tokens"] <= 21_333 or body.get("stream"), "A long request must be streamed.")
        for tool in body.get("tools", []):
            fits(tool, "anthropic.types.tool_param.ToolParam")
        if shape := body.get("output_config", {}).get("format"):
            check_strict(shape["schema"], False, {"$ref", "minimum", "maximum", "minLength", "maxLength"})
        require(len(body["messages"]) % 2, "The last message must be the user's.")
        waiting = []
        for at, message in enumerate(body["messages"]):
            blocks = message["content"]
            require(blocks and message["role"] == ("user", "assistant")[at % 2], "Roles must alternate.")
            answered = [block.get("tool_use_id") for block in blocks]
            require(answered == waiting + [None] * (len(blocks) - len(waiting)), "Results must come first.")
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
            for block in blocks:
                fits(block, f"anthropic.types.{self._types[block['type']]}")
                require(block.get("text", "x").strip(), "Text blocks must not be blank.")
                require(re.fullmatch(r"[\w-]+", block.get("id", "x")), "An id has a bad character.")
                if block["type"] == "thinking":
                    sound = block == self.thought(body, at)
                    require(sound, f"messages.{at}.content.0: Invalid `signature` in `thinking` block")

    def thought(self, body, at):
        prefix = json.dumps([body.get("system"), body.get("tools"), body["messages"][:at]], sort_keys=True)
        return {"type": "thinking", "thinking": "", "signature": hashlib.sha256(prefix.encode()).hexdigest()}

    def reply(self, turn, body):
        content = [self.thought(body, len(body["messages"]))] if turn.thinks else []
        content += [{"type": "text", "text": turn.text}] if turn.text else []
        content += [
            {"type": "tool_use", "id": f"toolu_{next(_numbers)}", "name": n, "input": a}
            for n, a in turn.calls
        ]
        reason = {
            "stop": "tool_use" if turn.calls else "end_turn",
            "length": "max_tokens",
            "filtered": "refusal",
        }
        usage = {
            "input_tokens": 400,
            "cache_read_input_tokens": 600,
            "output_tokens": 20,
            "output_tokens_details": {"thinking_tokens": 5},
        }
        return {
            "type": "message",
            "content": content,
            "stop_reason": reason.get(turn.finish, turn.finish),
            "usage": usage,
        }

    def events(self, reply, body):
        events = [{"type": "message_start", "message": {"usage": reply["usage"] | {"output_tokens": 1}}}]
        for index, block in enumerate(reply["content"]):
            field, empty, sent_as, kind = {
                "text": ("text", "", "text", "text_delta"),
                "thinking": ("signature", "", "signature", "signature_delta"),
                "tool_use": ("input", {}, "partial_json", "input_json_delta"),
            }[block["type"]]
            events.append(
                {"type": "content_block_start", "index": index, "content_block": block | {field: empty}}
            )
            for part in halves(json.dumps(block[field]) if field == "input" else block[field]):
                events.append(
                    {"type": "content_block_delta", "index": index, "delta": {"type": kind, sent_as: part}}
                )
            events.append({"type": "content_block_stop", "index": index})
        usage = {"output_tokens": 20, "input_tokens": None}
        events.append(
            {"type": "message_delta", "delta": {"stop_reason": reply["stop_reason"]}, "usage": usage}
        )
        return [*events, {"type": "message_stop"}]
