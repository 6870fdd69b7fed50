"""rdma-core's own test suite, unmodified."""

import pytest

from harness import CHECKOUT, Sandbox
from links import ALL_EXTENSIONS

LISTS = CHECKOUT / "test/data/verbs-suite"
TIMEOUT_S = 600


@pytest.mark.parametrize("extensions", ["{}", ALL_EXTENSIONS], ids=["standard", "extended"])
def test_all_that_soft_roce_passes_and_more(sandbox: Sandbox, extensions: str) -> None:
    names = [name for listing in ("soft-roce.txt", "beyond-soft-roce.txt")
             for name in (LISTS / listing).read_text().split()]
    # Copies, because the test's user may be unable to read the checkout.
    runner = sandbox.write("verbs-suite", (CHECKOUT / "tools/verbs-suite").read_text())
    expected = sandbox.write("expected.txt", "\n".join(names))
    result = sandbox.run(sandbox.ronic, "run", "--set", f"extensions={extensions}", "--",
                         "/usr/bin/python3", runner, "ronic0", expected, timeout=TIMEOUT_S)
    assert f"{len(names)} of {len(names)} expected tests pass" in result.check().stdout
