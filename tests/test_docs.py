import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def links(page):
    for target, _, anchor in (
        t.partition("#") for t in re.findall(r"\]\((\S+?)\)", page.read_text())
    ):
        if "://" not in target:
            yield (page.parent / target).resolve() if target else page, anchor


def leads_somewhere(path, anchor):
    if not path.exists() or not anchor:
        return path.exists()
    headings = re.findall(r"(?m)^#+ (.+)", path.read_text())
    return anchor in {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    assert [(p.name, link) for p in PAGES for link in links(p) if not leads_somewhere(*link)] == []


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) - {path for path, _ in links(PAGES[0])} == set()


def test_every_page_that_the_code_names_exists():
    search = ["git", "grep", "-ohIE", r"docs/[a-z/-]+\.md"]
    named = set(subprocess.check_output(search, cwd=ROOT, text=True).split())
    assert named and [name for name in named if not (ROOT / name).exists()] == []
