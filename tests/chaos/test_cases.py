import sys

import pytest

from tests.chaos import cases
from tests.chaos.hosts import isolated
from tests.ops.tools import ROOT, run


@pytest.mark.timeout(900)
def test_single_faults_of_networks_and_clocks():
    run(*isolated(sys.executable, "-m", "pytest", "-q", cases.__file__), cwd=ROOT)
