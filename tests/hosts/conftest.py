import os

import pytest

from tests.hosts.drivers import DRIVERS


def pytest_generate_tests(metafunc):
    """A scenario runs in every host that was asked for, or in those that its `only_in` names.

    A host's name stands for each of its versions.
    """
    names = os.environ.get("SPECTASK_HOST_NAMES", "").split()
    if only_in := metafunc.definition.get_closest_marker("only_in"):
        names = [name for name in names if {name, DRIVERS[name].name} & {*only_in.args}]
    metafunc.parametrize("host", names, indirect=True)


@pytest.fixture
def host(request, tmp_path_factory):
    driver = DRIVERS[request.param](tmp_path_factory.mktemp(request.param))
    try:
        yield driver
        print(driver.shown(), driver.project.agents())  # pytest reports it if the scenario failed
    finally:
        driver.close()
