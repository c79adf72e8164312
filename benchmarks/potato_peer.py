"""Potato under the same load: its own server on loopback, driven as its page drives it."""

import json
import re
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx2
import numpy as np
import psutil

_INSTANCE = re.compile(r'id="instance_id"[^>]*value="([^"]*)"')


def _configure(folder: Path, texts: list[str], labels: list[str]) -> None:
    lines = (json.dumps({"id": str(number), "text": text}) for number, text in enumerate(texts))
    (folder / "items.jsonl").write_text("\n".join(lines))
    scheme = {"annotation_type": "radio", "name": "label", "description": "Which label?", "labels": labels}
    settings = {
        "annotation_task_name": "load",
        "task_dir": ".",
        "output_annotation_dir": "out",
        "data_files": ["items.jsonl"],
        "item_properties": {"id_key": "id", "text_key": "text"},
        "user_config": {"allow_all_users": True},
        "require_password": False,
        "num_annotators_per_item": 5,
        "annotation_schemes": [scheme],
    }
    (folder / "config.yaml").write_text(json.dumps(settings))


def _work(address: str, number: int, label: str, seconds: float, signed_in: threading.Barrier) -> list[float]:
    """One answer is a save and the move to the next item; gives the time that each answer took."""
    taken = []
    with httpx2.Client(
        base_url=address, follow_redirects=True, trust_env=False, timeout=60, verify=False
    ) as client:
        page = client.post("/auth", data={"email": f"worker{number}", "action": "login"}).text
        signed_in.wait(120)
        end = time.monotonic() + seconds
        while (began := time.monotonic()) < end:
            if not (shown := _INSTANCE.search(page)):
                page = client.get("/annotate").text  # Its replies sometimes lack the item, under load.
                continue
            item = shown[1]
            answer = {"instance_id": item, "annotations": {f"label:{label}": label}}
            client.post("/updateinstance", json=answer).raise_for_status()
            page = client.post("/annotate", json={"action": "next_instance", "instance_id": item}).text
            taken.append(time.monotonic() - began)
    return taken


def _cpu(pid: int) -> float:
    server = psutil.Process(pid)
    return sum(sum(each.cpu_times()[:2]) for each in (server, *server.children(recursive=True)))


def load(
    program: Path,
    folder: Path,
    texts: list[str],
    labels: list[str],
    workers: int,
    seconds: float,
) -> tuple[float, float, float]:
    """Answers stored a second, by its own files; then in milliseconds the server's CPU an answer, and p99."""
    folder.mkdir()
    _configure(folder, texts, labels)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"http://127.0.0.1:{port}"
    command = [program, "start", "config.yaml", "--host", "127.0.0.1", "--port", str(port)]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
    ):
        try:
            for _ in range(240):
                with suppress(httpx2.TransportError):
                    httpx2.get(f"{address}/health", trust_env=False)
                    break
                time.sleep(0.5)
            signed_in = threading.Barrier(workers + 1)  # Potato's slow sign-in is not counted against it.
            with ThreadPoolExecutor(workers) as pool:
                results = pool.map(lambda n: _work(address, n, labels[0], seconds, signed_in), range(workers))
                signed_in.wait(120)
                began, idle = time.monotonic(), _cpu(server.pid)
                times = list(results)
            took, cpu = time.monotonic() - began, _cpu(server.pid) - idle
        finally:
            server.kill()
    states = (json.loads(path.read_text()) for path in folder.glob("out/*/user_state.json"))
    stored = sum(len(state["instance_id_to_label_to_value"]) for state in states)
    return stored / took, 1000 * cpu / stored, 1000 * float(np.quantile(np.concatenate(times), 0.99))
