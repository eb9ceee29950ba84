"""Makes the folder `administered`, with the records that only the admin API causes.

PYTHONPATH=tests build/venv/bin/python tests/data/format-1/make_administered.py build/winnow
"""

import shutil
import sys
import tempfile
from pathlib import Path

from support.broker import Broker, topic_path
from support.stock import App, numbered

POLICIES = {
    "deduplicationEnabled": False,
    "message_ttl_in_seconds": 0,
    "retention_policies": {"retentionTimeInMinutes": -1, "retentionSizeInMB": 5},
    "compaction_threshold": 1 << 30,
    "schema_compatibility_strategy": "FORWARD_TRANSITIVE",
    "backlog_quota_map": {
        "destination_storage": {"limitSize": 4096, "limitTime": -1, "policy": "producer_exception"},
        "message_age": {"limitSize": -1, "limitTime": 600, "policy": "producer_request_hold"},
    },
}


def add_tenant(broker, tenant):
    topic, schema = f"persistent://{tenant}/shop/prices", f"/admin/v2/schemas/{tenant}/shop/prices/schema"
    broker.admin("PUT", f"/admin/v2/tenants/{tenant}", {"adminRoles": ["ops"]})
    broker.admin("PUT", f"/admin/v2/namespaces/{tenant}/shop", POLICIES)
    for path in (f"/admin/v2/tenants/{tenant}-gone", f"/admin/v2/namespaces/{tenant}/gone"):
        broker.admin("PUT", path)
        broker.admin("DELETE", path)
    app = App(broker)
    app.publish(numbered(range(6), keys=2), topic)
    app.close()
    broker.compact(topic)
    broker.admin("POST", f"{topic_path(topic)}/terminate")
    broker.admin("POST", schema, {"type": "STRING"})
    broker.admin("DELETE", schema)
    broker.admin("POST", schema, {"type": "INT32"})


def make(broker):
    """The tenant `old` ends up in a checkpoint, and `new` is replayed."""
    add_tenant(broker.start(), "old")
    broker.stop()
    broker.command("repair", "--new-ids")
    add_tenant(broker.start(), "new")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        broker = Broker(Path(sys.argv[1]).resolve(), folder)
        try:
            make(broker)
        finally:
            broker.close()
        left_out = shutil.ignore_patterns("*.report")
        shutil.copytree(broker.data_dir, Path(__file__).parent / "administered", ignore=left_out)
