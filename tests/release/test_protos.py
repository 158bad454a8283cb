"""The check that `make proto-check` runs can fail, in each family of protos."""

import dataclasses
import re
import shutil

import pytest

from tests.release.protos import breaks
from tests.release.releases import RELEASES, ROOT, MissingReleaseError


@pytest.mark.parametrize("file", ["v1/history.proto", "log/v1/log.proto", "bus/v1/calls.proto"])
def test_a_renumbered_field_breaks_the_release(tmp_path, file):
    copy = shutil.copytree(ROOT / "proto", tmp_path / "proto")
    path = copy / "cardclash_proto" / file
    path.write_text(re.sub(r"string match_id = \d+", "string match_id = 999", path.read_text()))
    found = breaks(copy, RELEASES[-1])
    assert found and all(file in line and '"match_id"' in line for line in found)


def test_a_clone_without_the_release_is_told_how_to_get_it():
    with pytest.raises(MissingReleaseError, match="git fetch --unshallow"):
        dataclasses.replace(RELEASES[-1], commit="1" * 40).archive()
