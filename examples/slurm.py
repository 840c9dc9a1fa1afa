"""Fit one trait on Dask workers that run as Slurm jobs. It needs the `jobqueue` extra.

    python examples/slurm.py kmers.zarr metadata.csv resistance run --interface ib0 --queue short --jobs 4

The store and this Python environment must be on a file system that the compute nodes share.
"""

import argparse
from pathlib import Path

from dask_jobqueue import SLURMCluster
from distributed import Client

import genoscale as gs


def arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("store", type=Path)
    parser.add_argument("metadata", type=Path)
    parser.add_argument("target")
    parser.add_argument("out", type=Path)
    # No default: a scheduler runs any code that is sent to it, so the network must be a conscious choice.
    parser.add_argument("--interface", required=True, help="the cluster's private network, such as ib0")
    parser.add_argument("--queue", help="the Slurm partition")
    parser.add_argument("--account")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--cores", type=int, default=8, help="for each job")
    parser.add_argument("--memory", default="16GB", help="for each job")
    parser.add_argument("--walltime", default="01:00:00")
    parser.add_argument("--wait", default="1h", help="how long the first job may stay in the queue")
    parser.add_argument("--top", type=int, default=2000, help="how many features screening keeps")
    parser.add_argument("--dashboard-port", type=int, default=8787)
    parser.add_argument("--dry-run", action="store_true", help="print the job script, and submit nothing")
    return parser.parse_args()


def main(args):
    cluster = SLURMCluster(
        job_name="genoscale",
        queue=args.queue,
        account=args.account,
        cores=args.cores,
        processes=1,  # the kernels release the GIL, so a job's threads can share one copy of the pool
        memory=args.memory,
        walltime=args.walltime,
        interface=args.interface,
        scheduler_options={"dashboard_address": f"127.0.0.1:{args.dashboard_port}"},
        # Even without a dashboard, a worker serves HTTP on every interface unless it is given an address.
        worker_extra_args=["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    with cluster:
        if args.dry_run:
            print(cluster.job_script())
            return
        cluster.scale(jobs=args.jobs)
        with Client(cluster) as client:
            print(f"Waiting for a job to start. Dashboard: {client.dashboard_link}", flush=True)
            client.wait_for_workers(1, timeout=args.wait)
            result = gs.fit(args.store.resolve(), args.target, metadata=args.metadata, top=args.top)
    result.save(args.out)
    print(result)


if __name__ == "__main__":
    main(arguments())
