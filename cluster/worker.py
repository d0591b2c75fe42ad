"""A Dask worker that lives as long as its standard input.

Its key arrives there too, so the key is on no command line, and no worker outlives a killed client.
"""

import asyncio
import json
import logging
import os
import sys
import threading

from distributed import Security, Worker
from distributed.comm import get_address_host
from distributed.utils import get_ip


def leave_with_the_client() -> None:
    sys.stdin.read()
    os._exit(0)


async def work(scheduler: str, threads: int | None, web: str, certificate: str, key: str) -> None:
    keys = Security(tls_ca_file=certificate, tls_worker_cert=certificate, tls_worker_key=key)
    options = {"nthreads": threads, "dashboard_address": web, "memory_limit": 0, "death_timeout": 30}
    host = get_ip(get_address_host(scheduler))  # listen only on the network that leads to the scheduler
    async with Worker(scheduler, host=host, security=keys, silence_logs=logging.ERROR, **options) as worker:
        print("joined", flush=True)
        await worker.finished()


if __name__ == "__main__":
    settings = json.loads(sys.stdin.readline())
    threading.Thread(target=leave_with_the_client, daemon=True).start()
    asyncio.run(work(**settings))
    os._exit(0)
