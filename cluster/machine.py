"""Run a sweep on one big machine, in several processes, so that short chains do not queue for one GIL."""

import sys
from contextlib import AbstractContextManager

import common
from dask.system import CPU_COUNT
from distributed import LocalCluster


def cluster(processes: int | None = None, threads: int = 1) -> AbstractContextManager[LocalCluster]:
    processes = processes or max(1, CPU_COUNT // threads)
    return common.piped_cluster("127.0.0.1", [[sys.executable, "-c", common.WORKER]] * processes, threads)


if __name__ == "__main__":
    options = common.parser(__doc__)
    options.add_argument("--processes", type=common.count, help="by default, enough to use every core")
    options.add_argument("--threads", type=common.count, default=1, help="in each process; by default 1")
    common.main(options, cluster)
