"""What .NET threads wait for and who holds it, against the program's own account."""

import json

import pytest

import dotnet
import managed_waits


@pytest.mark.parametrize("version", dotnet.OLD_VERSIONS + dotnet.VERSIONS)
def test_waits_and_deadlocks_match_the_programs_account(start, version):
    child = dotnet.launch(start, version, dotnet.build("Waits", version=9 if version >= 9 else 3.1))
    account = {each["name"]: (each["kind"], each["type"], each["holder"])
               for each in map(json.loads, iter(child.line, "ready"))}
    process = managed_waits.dump_asleep(child.pid, set(account))
    waits = managed_waits.waits(process)
    assert {name: waits[name] for name in account} == account

    jams = ["locks", "mixed", "monitors"] if version >= 9 else ["monitors"]
    managed_waits.assert_deadlocks(process, [[f"{jam} left", f"{jam} right"] for jam in jams])
    assert managed_waits.blamed(process, "orphaned")
