"""Fills a manual page's list of options from what its command prints for --help."""

import re
import subprocess
import sys
from pathlib import Path

HELP_COLUMN = 30


def escaped(text: str) -> str:
    return "\\&" + text.strip().replace("\\", "\\e").replace("-", "\\-")


def options_in(help_text: str) -> str:
    """An option is indented by two, and its help by more, on the same line or the next."""
    lines = help_text.splitlines()
    entries = []
    for line, following in zip(lines, lines[1:] + [""]):
        if line.startswith("  -"):
            is_wrapped = following.startswith(" " * HELP_COLUMN)
            usage, meaning = (line, following) if is_wrapped else (line[:HELP_COLUMN], line[HELP_COLUMN:])
            entries += [".TP", f"\\fB{escaped(usage)}\\fR", escaped(meaning)]
    return "\n".join(entries)


def main() -> None:
    command, template, page = sys.argv[1:]
    help_text = subprocess.run([command, "--help"], check=True, capture_output=True, text=True).stdout
    options, settings = re.split(r"^Settings\b.*$", help_text, flags=re.MULTILINE)
    text = Path(template).read_text()
    Path(page).write_text(
        text.replace("%options%", options_in(options)).replace("%settings%", options_in(settings))
    )


if __name__ == "__main__":
    main()
