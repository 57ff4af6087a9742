"""Receives StaffRelay's webhooks, and prints each employee's newest state.

    pip install standardwebhooks
    WEBHOOK_SECRET=whsec_... python examples/receiver.py [HOST:PORT]
"""

import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook, WebhookVerificationError

webhook = Webhook(os.environ["WEBHOOK_SECRET"])
# A real receiver keeps these in its database, in the transaction that stores the state.
versions: dict[str, int] = {}


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            event = webhook.verify(body, dict(self.headers))
        except WebhookVerificationError:
            self.send_error(401)
            return

        # An event can come twice, and after a replay an old one can follow a new one.
        is_newer = event["aggregateVersion"] > versions.get(event["aggregateId"], 0)
        if event["sourceService"] == "employee-service" and is_newer:
            versions[event["aggregateId"]] = event["aggregateVersion"]
            employee = event["data"]
            print(event["eventType"], employee["employeeNumber"], employee["status"], flush=True)

        # Answer only once the work is done: a success is not sent again.
        self.send_response(204)
        self.end_headers()


address = sys.argv[1] if len(sys.argv) > 1 else "127.0.0.1:9000"
host, _, port = address.rpartition(":")
ThreadingHTTPServer.request_queue_size = 64
ThreadingHTTPServer((host, int(port)), Receiver).serve_forever()
