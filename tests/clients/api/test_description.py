"""The server and its OpenAPI description agree. The other tests here hold each answer against it too."""

import re

import pytest
from jsonschema import Draft202012Validator
from proton import Delivery

from support.api import DESCRIPTION, check_reply, resolve, validate
from support.broker import subscription_path
from support.manual import ROOT
from support.qpid import text

OPERATIONS = [(method.upper(), path) for path, item in DESCRIPTION["paths"].items() for method in item]
OWN = [
    (method, path.removeprefix("/api/v1/"))
    for method, path in OPERATIONS
    if re.match(r"/api/v1/[^.]+$", path)
]


def operation(method, route):
    return DESCRIPTION["paths"][f"/api/v1/{route}"][method.lower()]


def inputs_of(method, route):
    """The schema of each input, the names of the required ones, and an example."""
    described = operation(method, route)
    if method == "POST":
        content = described["requestBody"]["content"]["application/json"]
        return content["schema"]["properties"], content["schema"]["required"], content["example"]
    parameters = [resolve(each) for each in described.get("parameters", [])]
    return (
        {each["name"]: each["schema"] for each in parameters},
        [each["name"] for each in parameters if each.get("required")],
        {each["name"]: each["example"] for each in parameters if "example" in each},
    )


@pytest.fixture
def albums(broker, api, peer):
    """What the examples speak of."""
    broker.admin("PUT", subscription_path("albums", "classics"))
    for title, year in [("Off the Wall", 1979), ("Thriller", 1982)]:
        api.publish(title, "albums", properties={"releaseYear": year})
    peer.send("jobs", [text("job")])
    peer.receiver("jobs").take(1, accept=False)[0].settle(Delivery.REJECTED)
    broker.wait_for_stats("jobs", "jms-queue", msgDeadLettered=1)


def test_the_server_serves_the_description_and_just_its_routes(broker):
    assert broker.admin("GET", "/api/v1/openapi.json") == DESCRIPTION
    table = (ROOT / "src/http/routes.c").read_text()
    assert sorted(re.findall(r'\{"(\w+)", "(/api/[^"]*|/metrics|/healthz)"', table)) == sorted(OPERATIONS)
    for path in ("/metrics", "/healthz"):
        check_reply("GET", path, broker.http("GET", path))


def test_its_schemas_are_valid_and_its_examples_fit_them():
    for schema in DESCRIPTION["components"]["schemas"].values():
        Draft202012Validator.check_schema(schema)
    for method, path in OPERATIONS:
        described = DESCRIPTION["paths"][path][method.lower()]
        for part in (described.get("requestBody"), described["responses"]["200"]):
            for content in part["content"].values() if part else []:
                if "example" in content:
                    validate(content["example"], content["schema"])


def test_every_state_of_explain_is_described():
    states = re.findall(r'\[WN_WHY_\w+\]\s*=\s*\{\s*"(\w+)"', (ROOT / "src/http/api_explain.c").read_text())
    assert sorted(states) == sorted(
        each["const"] for each in DESCRIPTION["components"]["schemas"]["State"]["oneOf"]
    )
    page = (ROOT / "docs/operations.md").read_text()
    assert [state for state in states if f"`{state}`" not in page] == []


def test_each_operation_takes_just_the_inputs_that_are_described(api, albums):
    for method, route in OWN:
        schemas, required, example = inputs_of(method, route)

        def status_with(method=method, route=route, example=example, **changes):
            return api.call(method, route, **example | changes).status

        assert status_with() == 200, route
        reason = api.call(method, route, **example, stray="1").body["reason"]
        assert sorted(re.findall(r"\w+", reason.partition("there are ")[2])) == (sorted(schemas) or ["none"])
        for name in required:
            without = {key: value for key, value in example.items() if key != name}
            assert api.call(method, route, **without).body == {"reason": f"'{name}' is missing"}
        for name, schema in schemas.items():
            for choice in schema.get("enum", []):
                extra = {"subscription": "classics"} if name == "scope" else {}
                assert status_with(**{name: choice}, **extra) == 200, (route, name, choice)
            if "enum" in schema or schema["type"] != "string":
                assert status_with(**{name: "other"}) == 400, (route, name)
            for bound, step in [("minimum", -1), ("maximum", 1)]:
                if bound in schema:
                    outcomes = [status_with(**{name: schema[bound] + past}) for past in (0, step)]
                    assert outcomes == [200, 400], (route, name, bound)


@pytest.mark.parametrize("odd", ["\0", "%", "ä" * 2000, "-1", "1:3:0:0:0", "9" * 30, "a/b", "(,)", "1.2.zz"])
def test_odd_text_in_any_input_gets_an_answer_that_is_described(api, albums, odd):
    for method, route in OWN:
        schemas, _, example = inputs_of(method, route)
        for name in schemas:
            assert api.call(method, route, **example | {name: odd}).status in (200, 400, 404), (route, name)


def test_malformed_queries_and_bodies_are_refused_with_the_cause(broker):
    for method, path, body, cause in [
        ("GET", "/api/v1/topics?search=100%", None, "write %25"),
        ("GET", "/api/v1/topics?limit=1&limit=2", None, "given twice"),
        ("GET", "/api/v1/topics?%ff=%ff", None, "no parameter"),
        ("GET", "/api/v1/messages?topic=%ff", None, "not UTF-8"),
        ("POST", "/api/v1/selector/check", b"[]", "must be a JSON object"),
        ("POST", "/api/v1/selector/check", b"{", "not JSON"),
        ("POST", "/api/v1/selector/check", {"selector": 1}, "must be a string"),
        ("POST", "/api/v1/selector/check?selector=a", {}, "in the body"),
    ]:
        reply = broker.http(method, path, body)
        assert (reply.status, cause in reply.body["reason"]) == (400, True), reply
