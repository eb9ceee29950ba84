"""A client of /api/v1 that holds every answer against the API's description."""

import copy
import functools
import json
from urllib.parse import urlencode

from jsonschema import Draft202012Validator

from support.manual import ROOT
from support.stock import SUBSCRIPTION, TOPIC
from support.waiting import wait_for_value

DESCRIPTION = json.loads((ROOT / "src/http/openapi.json").read_text())


def resolve(part):
    if "$ref" not in part:
        return part
    return functools.reduce(dict.get, part["$ref"].split("/")[1:], DESCRIPTION)


def _close(part):
    """Clients must allow for new fields, but here one that is not described is a fault."""
    if isinstance(part, dict) and part.get("type") == "object" and "properties" in part:
        part["additionalProperties"] = False
    for inner in part.values() if isinstance(part, dict) else []:
        _close(inner)
    return part


_COMPONENTS = _close(copy.deepcopy(DESCRIPTION["components"]))


def validate(value, schema):
    Draft202012Validator(_close(copy.deepcopy(schema)) | {"components": _COMPONENTS}).validate(value)


def check_reply(method, path, reply):
    responses = DESCRIPTION["paths"][path][method.lower()]["responses"]
    (content,) = resolve(responses.get(str(reply.status), responses["default"]))["content"].values()
    validate(reply.body, content["schema"])


def text_of(message_id):
    """As a stock client prints it."""
    return message_id if isinstance(message_id, str) else str(message_id)


def bodies(messages):
    return [each["body"]["data"] for each in messages]


class Api:
    """Calls are about TOPIC and SUBSCRIPTION unless they say otherwise."""

    def __init__(self, broker):
        self.broker = broker

    def call(self, method, route, /, **inputs):
        path = f"/api/v1/{route}"
        query = f"?{urlencode(inputs)}" if method == "GET" else ""
        reply = self.broker.http(method, path + query, None if method == "GET" else inputs)
        check_reply(method, path, reply)
        return reply

    def _succeed(self, method, route, inputs):
        reply = self.call(method, route, **inputs)
        assert reply.status == 200, reply
        return reply.body

    def get(self, route, /, **inputs):
        return self._succeed("GET", route, inputs)

    def post(self, route, /, **inputs):
        return self._succeed("POST", route, inputs)

    def all_of(self, route, /, **inputs):
        """The items of every page."""
        page = self.get(route, **inputs)
        items = page["items"]
        while "next" in page:
            page = self.get(route, **inputs, after=page["next"])
            items += page["items"]
        return items

    def browse(self, topic=TOPIC, **inputs):
        return self.all_of("messages", topic=topic, **inputs)

    def ids(self, topic=TOPIC):
        return [each["id"] for each in self.browse(topic)]

    def publish(self, body="", topic=TOPIC, **inputs):
        return self.post("messages", topic=topic, body=str(body), **inputs)["id"]

    def dry_run(self, selector, topic=TOPIC, **inputs):
        return self.post("selector/dry-run", topic=topic, selector=selector, timeoutMs=60_000, **inputs)

    def subscription(self, name=SUBSCRIPTION, topic=TOPIC):
        return self.get("subscription", topic=topic, subscription=name)

    def explain(self, message_id, subscription=SUBSCRIPTION, topic=TOPIC, **inputs):
        return self.get("explain", topic=topic, id=text_of(message_id), subscription=subscription, **inputs)

    def expect(self, state, message_id, *arguments, **inputs):
        """Waits until explain gives that state, and returns the explanation."""
        seen = []

        def current():
            seen.append(self.explain(message_id, *arguments, **inputs))
            return seen[-1]["state"]

        wait_for_value(current, state)
        return seen[-1]
