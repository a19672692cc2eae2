"""Times `rwc --lsp` as an editor sees it, and watches its memory over many edits.

Usage: bench/lsp.py RWC [FILE.rw] [--edits=N]

It types the file's last items again, a key at a time, so that the text mostly does not parse. After
each key it waits for the diagnostics, and then asks one question. The default is the largest stock
file.
"""

import argparse
import itertools
import json
import re
import statistics
import subprocess
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

QUESTIONS = [
    "completion",
    "hover",
    "signatureHelp",
    "definition",
    "documentHighlight",
    "codeAction",
    "documentSymbol",
    "formatting",
]
RETYPED_CHARACTERS = 1500


class Client:
    def __init__(self, rwc: str) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([rwc, "--lsp"], stdin=pipe, stdout=pipe)

    def send(self, **message: Any) -> None:
        assert self.process.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def exchange(self, **message: Any) -> float:
        """Gives the milliseconds until the server's next message."""
        assert self.process.stdout
        start = time.perf_counter()
        self.send(**message)
        length = int(self.process.stdout.readline().split()[1])
        body = self.process.stdout.read(len(b"\r\n") + length)
        elapsed = time.perf_counter() - start
        assert "error" not in json.loads(body), body
        return 1e3 * elapsed

    def megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1e3


def position(text: str, offset: int) -> dict[str, int]:
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    return {"line": text.count("\n", 0, offset), "character": len(line.encode("utf-16-le")) // 2}


def main() -> None:
    stock = (Path(__file__).parent.parent / "rules").glob("*.rw")
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("rwc")
    parser.add_argument("file", nargs="?", type=Path)
    parser.add_argument("--edits", type=int, default=10_000)
    options = parser.parse_args()
    path = (options.file or max(stock, key=lambda each: each.stat().st_size)).resolve()
    text = path.read_text(encoding="utf-8")
    document = {"uri": path.as_uri()}

    client = Client(options.rwc)
    times = defaultdict(list)
    times["start"].append(client.exchange(id=0, method="initialize", params={"capabilities": {}}))
    opened = {"textDocument": {**document, "version": 0, "text": text}}
    times["open"].append(client.exchange(method="textDocument/didOpen", params=opened))
    cursor = len(text)
    for edit, question in zip(range(1, options.edits + 1), itertools.cycle(QUESTIONS)):
        end = position(text, cursor)
        is_done = cursor == len(text)
        typed = "" if is_done else text[cursor]
        cursor = max(0, cursor - RETYPED_CHARACTERS) if is_done else cursor + 1
        here = position(text, cursor)
        change = {"range": {"start": here if is_done else end, "end": end}, "text": typed}
        changed = {"textDocument": {**document, "version": edit}, "contentChanges": [change]}
        times["diagnostics"].append(
            client.exchange(method="textDocument/didChange", params=changed)
        )
        asked = {"textDocument": document, "position": here, "range": {"start": here, "end": here}}
        times[question].append(
            client.exchange(id=edit, method=f"textDocument/{question}", params=asked)
        )
        if edit % max(1, options.edits // 10) == 0:
            print(f"after {edit} edits: {client.megabytes():.1f} MB", flush=True)
    client.exchange(id=0, method="shutdown")
    client.send(method="exit")
    assert client.process.wait() == 0

    print(f"{path.name}, {len(text)} characters, in ms:")
    print(f"{'':18} {'median':>7} {'99%':>7} {'worst':>7}")
    for name, each in times.items():
        high = sorted(each)[len(each) * 99 // 100]
        print(f"{name:18} {statistics.median(each):7.1f} {high:7.1f} {max(each):7.1f}")


if __name__ == "__main__":
    main()
