"""Runs each query of a Grafana dashboard, as Grafana would, until all of them return data.

usage: dashboard.py DASHBOARD PORT      of the Prometheus that prometheus.c has started
"""

import http.client
import json
import math
import re
import sys
import time
from typing import Any
from urllib.parse import urlencode

TIMEOUT = 60

# What Grafana puts in for a choice of two tenants.
CHOSEN = {"tenant": "(shop|bank)"}


def ask(port: int, route: str, parameters: dict[str, str]) -> Any:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", f"/api/v1/{route}?{urlencode(parameters)}")
    answer = json.load(connection.getresponse())
    connection.close()
    assert answer["status"] == "success", (parameters, answer)
    return answer["data"]


def expand(query: str, values: dict[str, str]) -> str:
    return re.sub(r"\$([a-z_]+)", lambda found: values[found[1]], query)


def offers_choices(port: int, query: str) -> bool:
    found = re.fullmatch(r"label_values\((.*), (\w+)\)", query)
    assert found, query
    return bool(ask(port, f"label/{found[2]}/values", {"match[]": found[1]}))


def has_data(port: int, query: str, legend: str) -> bool:
    """Every series needs a number to draw, and the labels that its legend shows."""
    series = ask(port, "query", {"query": query})["result"]
    labels = set(re.findall(r"{{(\w+)}}", legend))
    return bool(series) and all(
        math.isfinite(float(each["value"][1])) and labels <= each["metric"].keys()
        for each in series
    )


def empty_queries(port: int, dashboard: Any) -> list[str]:
    variables = [each for each in dashboard["templating"]["list"] if each["type"] == "query"]
    every = {each["name"]: each["allValue"] for each in variables} | {"__rate_interval": "1m"}
    targets = [
        target
        for panel in dashboard["panels"]
        if panel["type"] != "row"
        for target in panel["targets"]
    ]
    assert variables and targets
    return [
        each["query"]
        for each in variables
        if not offers_choices(port, expand(each["query"], every))
    ] + [
        target["expr"]
        for target in targets
        for values in (every, every | CHOSEN)
        if not has_data(port, expand(target["expr"], values), target["legendFormat"])
    ]


def main() -> None:
    with open(sys.argv[1], encoding="utf-8") as file:
        dashboard = json.load(file)
    port = int(sys.argv[2])
    deadline = time.monotonic() + TIMEOUT

    # A rate needs two scrapes.
    while empty := empty_queries(port, dashboard):
        if time.monotonic() > deadline:
            sys.exit("no data from:\n" + "\n".join(empty))
        time.sleep(1)


if __name__ == "__main__":
    main()
