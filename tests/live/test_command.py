"""The command as a process: how it runs, and what it says when it cannot start."""

import asyncio
import json
import signal
import sys

from federation.api import kinds
from hack.tools.proxy import refuse
from tests.support.objects import data, uid
from tests.support.world import until


async def test_run_logs_json_with_object_generation_and_member_and_stops_on_sigterm(bare, tmp_path):
    log = tmp_path / "log"
    with log.open("w") as output:
        command = (
            sys.executable,
            "-m",
            "federation",
            "run",
            "--members-dir",
            bare.fleet.members_dir,
        )
        process = await bare.spawn(*command, output=output)
    await bare.place_namespace()
    await (await bare.federate(kinds.CONFIG_MAP, "f", data())).shows(m1="", m2="", m3="")
    await until(lambda: log.read_text().count('"created"') == 6)
    process.send_signal(signal.SIGTERM)
    assert await asyncio.wait_for(process.wait(), 10) == 0
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    wanted = {"object": f"FederatedConfigMap/{bare.namespace}/f", "generation": 1, "member": "m2"}
    assert any(wanted.items() <= line.items() for line in lines)


async def test_install_is_safe_to_repeat(bare):
    await bare.enable_defaults()
    config = bare.system(kinds.TYPE_CONFIG, "secrets")
    before = await config.edit(propagation="Disabled")
    assert (await bare.cli("install")).code == 0
    after = await config.get()
    assert (uid(after), after["spec"]) == (uid(before), before["spec"])


WRONG_STARTS = {
    "--member-dir x": "--members-dir",
    "--kubeconfig missing.yaml": "missing.yaml: No such file",
    "--context nope": "it has: host, m1",
    "--members-dir missing": "--members-dir missing: No such file",
    "--config pyproject.toml": "pyproject.toml:",
    "--context m3": "run `federation install`",
    "--kubefed-namespace nope": "no namespace nope",
}


async def test_a_wrong_start_gives_one_line_with_the_cause(bare):
    results = await asyncio.gather(*(bare.cli("run", *flags.split()) for flags in WRONG_STARTS))
    for result, words in zip(results, WRONG_STARTS.values(), strict=True):
        assert result.code != 0 and words in result.err and result.err.count("\n") == 1


async def test_a_host_that_is_down_or_refuses_us_gives_one_line_with_the_fix(bare, tmp_path):
    (tmp_path / "config").write_text(bare.host.kubeconfig())
    bare.host.proxy.when(lambda call: True, refuse(401))
    refused = await bare.cli("run", "--kubeconfig", tmp_path / "config")
    bare.host.proxy.cut()
    down = await bare.cli("run", "--kubeconfig", tmp_path / "config")
    assert "log in again" in refused.err and "connection refused; check" in down.err
    assert refused.code == down.code == (refused.err + down.err).count("\n") // 2 == 1
