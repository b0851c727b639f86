"""An endpoint on loopback for a model that has none: requests and replies pass through files.

    python scripts/relay.py FOLDER PORT

Each request's last turn is written to FOLDER/requests/, and its earlier turns to FOLDER/openings/.
It gets the file of its name in FOLDER/replies/, or else an empty reply. So run the command once to
collect the writer's requests, and again to collect the reader's, each time with a new
FACTLOOM_CACHE.
"""

import hashlib
import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FOLDER = Path(sys.argv[1])
_CHARACTERS_A_TOKEN = 4  # A reply is cut about where a real endpoint would cut it.


def stored(kind: str, text: str, prefix: str = "") -> str:
    name = prefix + hashlib.sha256(text.encode()).hexdigest()[:8]
    (FOLDER / kind).mkdir(parents=True, exist_ok=True)
    (FOLDER / kind / f"{name}.txt").write_text(text, encoding="utf-8")
    return name


class Relay(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        *earlier, last = request["messages"]
        opening = stored("openings", "\n\n".join(f"[{m['role']}]\n{m['content']}" for m in earlier))
        name = stored("requests", last["content"], f"{opening}-")
        reply = FOLDER / "replies" / f"{name}.txt"
        text = reply.read_text(encoding="utf-8") if reply.exists() else ""
        most = _CHARACTERS_A_TOKEN * request["max_tokens"]
        ending = "length" if len(text) > most else "stop"
        choice = {"message": {"role": "assistant", "content": text[:most]}, "finish_reason": ending}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Relay).serve_forever()
