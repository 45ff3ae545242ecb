"""The commands and code of the manual."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("[RC]*.md"), *ROOT.glob("docs/*.md"), ROOT / "models/README.md"]


def fenced(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


def commands(program):
    """Every one that stands on a line of its own, or in backticks."""
    pattern = rf"(?:^ {{4}}(?:\w+=\S+ )?|^|`)({program} [^`#\n]*)"
    texts = (page.read_text("utf-8") for page in PAGES)
    return sorted({line.strip() for text in texts for line in re.findall(pattern, text, re.M)})
