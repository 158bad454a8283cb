"""What an operator has: the admin key, the services' metrics and their log lines."""

import http.client
import json
from urllib.parse import urlsplit

from prometheus_client.parser import text_string_to_metric_families

from cardclash_stack.directory import ADMIN_KEY, DataDirectory


def operator_of(crowd, gateway=1):
    key = DataDirectory(crowd.stack.data_dir).secret(ADMIN_KEY)
    return crowd.device(gateway=gateway, headers=[("authorization", f"Bearer {key}")])


def metric(stack, name, service, replica=1, **labels):
    """The sum of the samples that have these labels."""
    url = urlsplit(stack.process(service, replica).metrics)
    connection = http.client.HTTPConnection(url.netloc, timeout=30)
    try:
        connection.request("GET", url.path)
        families = text_string_to_metric_families(connection.getresponse().read().decode())
    finally:
        connection.close()
    samples = (sample for family in families for sample in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def logged(stack, event, service, replica=1):
    """The log lines with this `event`, of the process and of those that it replaced."""
    lines = stack.log(service, replica).splitlines(keepends=True)
    records = (json.loads(line) for line in lines if line[0] == "{" and line[-1] == "\n")
    return [record for record in records if record["event"] == event]
