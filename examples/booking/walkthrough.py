"""Books a flight twice. One payment is approved; the other is denied, and its order is undone.

    export CORDON_TOKEN=$(openssl rand -hex 24) APPROVER_TOKEN=$(openssl rand -hex 24)
    cordon serve --config examples/booking/cordon.toml &
    python3 examples/booking/walkthrough.py     # once it has printed "listening on"
"""

import json
import os
import urllib.request
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def request(token: str, path: str, body: Json | None = None) -> Json:
    url = os.environ.get("CORDON_URL", "http://127.0.0.1:8787") + path
    data = None if body is None else json.dumps(body).encode()
    with urllib.request.urlopen(urllib.request.Request(url, data, {"Authorization": f"Bearer {token}"})) as response:
        return json.load(response)


def book(approve: bool) -> None:
    agent, approver = os.environ["CORDON_TOKEN"], os.environ["APPROVER_TOKEN"]
    run = request(agent, "/v1/runs", {"code": Path(__file__).with_name("book.js").read_text(), "on_failure": "undo"})
    pending = run["calls"][-1]
    print(f"{run['status']}: {pending['tool']} {json.dumps(pending['arguments'])}")

    decision = {"approve": approve, "reason": "within budget" if approve else "over budget"}
    request(approver, f"/v1/runs/{run['id']}/calls/{pending['id']}/decision", decision)

    run = request(agent, f"/v1/runs/{run['id']}?wait_ms=30000")
    print(f"{run['status']}: {run['error']['message'] if run['error'] else run['value']['status']}")
    for call in run["calls"]:
        print(f"  {call['status']:7}{call['tool']}")


if __name__ == "__main__":
    book(approve=True)
    book(approve=False)
