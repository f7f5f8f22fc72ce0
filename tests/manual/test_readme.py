import pytest

from tests.support.debian_root import copy_checkout
from tests.support.manual import Page

INSTALLER_TEST = "test_install_upgrade_and_uninstall_from_a_checkout"


def test_a_first_door_without_a_pi(tmp_path):
    checkout = tmp_path / "checkout"
    (checkout / ".venv/bin").mkdir(parents=True)
    (checkout / ".venv/bin/activate").touch()  # The page's runner has this environment's programs on its path.

    with Page("README.md", checkout) as page:
        page.skip("setup.sh demo", because="test_the_demo_runs_in_a_fresh_checkout")
        page.skip("setup.sh reader", because=INSTALLER_TEST)
        assert "granted" in page.run("run --replay")
        assert "tenant-1" in page.run("log --visits").splitlines()[-1]
        page.run_the_rest()
        assert not {"PALMGATE_SITE", "PALMGATE_STATE"} & page.environment.keys()


@pytest.mark.long  # It installs every dependency.
def test_the_demo_runs_in_a_fresh_checkout(tmp_path):
    with Page("README.md", copy_checkout(tmp_path / "checkout")) as page:
        said = page.run("setup.sh demo")
        assert (said.count("LET IN"), said.count("TURNED AWAY")) == (2, 2)
        page.skip("setup.sh reader", because=INSTALLER_TEST)
        assert "granted" in page.run_the_rest()
