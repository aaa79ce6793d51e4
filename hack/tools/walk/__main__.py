"""Edit templates at random, and check after each edit that the copy equals a plain create."""

import argparse
import sys
import time

import structlog
import uvloop

from federation.cli.shared import until_signalled
from hack.tools.stage import installed_fleet
from hack.tools.walk.unguarded import GUARDS
from hack.tools.walk.walker import Walk


async def run(asked: argparse.Namespace, found: list[str]) -> None:
    async with installed_fleet(["m1"], print) as fleet:
        program = ["hack.tools.walk.unguarded", asked.without] if asked.without else ["federation"]
        flags = ["--kubeconfig", fleet.kubeconfig, "--members-dir", fleet.members_dir]
        flags += ["--healthz-addr=0", "--metrics-addr=0"]
        fleet.processes.start("controller", [sys.executable, "-m", *program, "run", *flags])
        print(f"Seed {asked.seed}: {asked.steps} steps", flush=True)
        walk, began = (
            Walk(fleet.host.client, fleet.members["m1"], "walk", asked.seed),
            time.monotonic(),
        )
        found += await walk.run(asked.steps, asked.findings)
        lines = fleet.processes.log("controller").read_text().splitlines()
        found += (line for line in lines if "Traceback" in line)
    print(f"{dict(walk.counts)} in {time.monotonic() - began:.0f} s, {len(found)} findings")


def main() -> None:
    parser = argparse.ArgumentParser(prog="hack/walk", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--findings", type=int, default=1, help="stop after this many")
    parser.add_argument("--without", choices=GUARDS, help="take out a guard, to see the walk fail")
    asked, found = parser.parse_args(), []
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("error"))
    if not uvloop.run(until_signalled(run(asked, found))):
        sys.exit(130)
    for finding in found:
        print(f"\n{finding}")
    if found:
        sys.exit(f"\nfailed with --seed {asked.seed}")


main()
