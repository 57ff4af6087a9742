"""An outside subscriber that sends receipts.

The services need EXTRA_CONSUMERS='payroll=employee.*'.

    AMQP_URL=amqp://... python subscriber.py payroll.db
"""

import json
import os
import sqlite3
import sys
from datetime import datetime, timezone
from typing import Any

import pika

NAME = "payroll"
PREFIX = os.environ.get("AMQP_PREFIX", "")


def handle(db: sqlite3.Connection, event: dict[str, Any]) -> dict[str, Any]:
    """Applies the event the first time that it comes, and returns its receipt every time."""
    event_id = event["eventId"]
    with db:
        now = datetime.now(timezone.utc).isoformat()
        inserted = db.execute("INSERT OR IGNORE INTO inbox VALUES (?, ?)", (event_id, now))
        if inserted.rowcount:
            # Your own writes go here, in the same transaction.
            print(event["eventType"], event["aggregateId"], flush=True)

    (handled_at,) = db.execute("SELECT at FROM inbox WHERE id = ?", (event_id,)).fetchone()
    return {"eventId": event_id, "status": "Handled", "revision": 1, "atUtc": handled_at}


def main() -> None:
    db = sqlite3.connect(sys.argv[1])
    db.execute("CREATE TABLE IF NOT EXISTS inbox (id TEXT PRIMARY KEY, at TEXT NOT NULL)")

    connection = pika.BlockingConnection(pika.URLParameters(os.environ["AMQP_URL"]))
    channel = connection.channel()
    channel.basic_qos(prefetch_count=100)

    for delivery, properties, body in channel.consume(f"{PREFIX}{NAME}.events"):
        message = json.loads(body)
        if properties.type == "outbox.Marker":
            # Messages are handled one at a time, so all those ahead of the marker are reported.
            producer = message["producer"]
            report = {"consumer": NAME, "marker": message["marker"]}
        else:
            producer = message["sourceService"]
            report = {"consumer": NAME, "receipts": [handle(db, message)]}

        channel.basic_publish("", f"{PREFIX}{producer}.receipts", json.dumps(report))
        channel.basic_ack(delivery.delivery_tag)


if __name__ == "__main__":
    main()
