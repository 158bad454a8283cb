"""`make test` runs this first, so that no download counts against a test's time limit."""

import sys

from cardclash_stack.errors import StackError
from cardclash_stack.programs import NATS_SERVER, PG_DUMP, POSTGRES
from tests.ops.tools import FAKETIME, HAPROXY, IP, NFT, NGINX, PGBOUNCER, SS, packaged, promtool

if __name__ == "__main__":
    try:
        for program in (
            POSTGRES,
            PG_DUMP,
            NATS_SERVER,
            HAPROXY,
            NGINX,
            PGBOUNCER,
            NFT,
            IP,
            SS,
            FAKETIME,
        ):
            packaged(program)
        promtool()
    except StackError as error:
        sys.exit(str(error))
