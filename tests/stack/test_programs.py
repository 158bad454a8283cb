"""Finding a program, with a made-up one and stand-ins for apt and dpkg so as to need no network."""

import pytest

from cardclash_stack import apt
from cardclash_stack.errors import StackError
from cardclash_stack.programs import Program, environment_for, find_program

WIDGET = Program(
    "widgetd",
    "CARDCLASH_WIDGETD_PATH",
    ("usr/lib/widget/*/bin",),
    {"apt-get install": "widget", "brew install": "widget@2"},
)
APT_CACHE = 'printf "widget\\n  Depends: widget-15\\n"'
APT_GET = """case "$*" in
    *--simulate*) printf 'Inst libgear1 (1.0)\\nInst libllvm14 (14)\\nInst cron (3)\\n';;
    *"download widget-15 libgear1") : > widget.deb;;
esac"""
DPKG = """
    bin=$3/usr/lib/widget/15/bin
    PATH=/bin:/usr/bin
    mkdir -p $bin $3/usr/lib/any-linux-gnu
    echo '#!/bin/sh' > $bin/widgetd && chmod +x $bin/widgetd
"""


def script(path, body=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path.resolve()


@pytest.fixture
def on_path(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return lambda name, body="": script(tmp_path / "bin" / name, body)


@pytest.fixture
def debian(on_path):
    on_path("apt-cache", APT_CACHE)
    on_path("apt-get", APT_GET)
    on_path("dpkg", DPKG)


@pytest.fixture
def find(tmp_path):
    return lambda chosen=None, **options: find_program(
        WIDGET, chosen, tmp_path / "cache", print, **options
    )


def test_the_setting_comes_before_the_machine(tmp_path, on_path, find):
    on_path("widgetd")
    chosen = script(tmp_path / "mine")
    assert find(chosen) == chosen


def test_the_machine_comes_before_the_package(on_path, debian, find):
    assert on_path("widgetd") == find()


def test_the_newest_version_is_used_unless_another_is_preferred(tmp_path, on_path, find):
    old, new = (script(tmp_path / f"cache/widgetd/usr/lib/widget/{v}/bin/widgetd") for v in (9, 10))
    assert find() == new
    assert find(prefer=lambda path: path == old) == old


def test_the_package_is_unpacked_once(on_path, debian, find):
    program = find()
    assert program.match("cache/widgetd/usr/lib/widget/15/bin/widgetd")
    on_path("apt-get", "exit 1")
    assert find() == program


def test_an_unpacked_program_finds_the_libraries_that_came_with_it(tmp_path, debian, find):
    libraries = tmp_path.resolve() / "cache/widgetd/usr/lib/any-linux-gnu"
    assert environment_for(find())["LD_LIBRARY_PATH"] == str(libraries)


def test_stale_package_lists_are_fetched_into_a_private_folder(on_path, debian, find):
    on_path(
        "apt-get",
        """case "$*" in
            *Dir::State::Lists=*update) : > updated; exit 100;;
            *Dir::State::Lists=*) [ -e updated ] && : > widget.deb;;
            *) exit 100;;
        esac""",
    )
    assert find().name == "widgetd"


def test_ubuntu_22_04_takes_nats_server_from_the_next_release_on_its_own_mirror(
    tmp_path, on_path, debian
):
    on_path(
        "apt-get",
        """case "$*" in
            --print-uris*) echo "'http://mirror.test/ubuntu/dists/jammy/universe/Packages' x 0";;
            *SourceList=*download*) read -r source < noble.list; echo "$source" > nats.deb;;
        esac""",
    )
    on_path("dpkg", 'PATH=/bin:/usr/bin; mkdir "$3"; cp "$2" "$3/source"')
    apt.unpack(tmp_path / "nats", ["nats-server"], print)
    source = (tmp_path / "nats/source").read_text()
    assert source == "deb http://mirror.test/ubuntu noble universe\n"


def test_a_failed_download_gives_its_cause_and_can_be_tried_again(on_path, debian, find):
    on_path("apt-get", "echo 'E: No route to the mirror' >&2; exit 100")
    with pytest.raises(StackError, match=r"No route to the mirror.*apt-get install widget`"):
        find()
    on_path("apt-get", APT_GET)
    assert find().name == "widgetd"


def test_without_apt_the_install_command_is_this_systems(on_path, find):
    on_path("brew")
    with pytest.raises(StackError) as error:
        find()
    assert str(error.value) == (
        "widgetd is missing: run `brew install widget@2`, or set CARDCLASH_WIDGETD_PATH"
    )
