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
    entries = []
    for line in help_text.splitlines():
        if line.startswith(" " * HELP_COLUMN):
            entries += [escaped(line), ".br"]
        elif line.startswith("  "):
            usage, _, meaning = line.strip().partition("  ")
            entries += [".TP", f"\\fB{escaped(usage)}\\fR"] + ([escaped(meaning), ".br"] if meaning else [])
        elif line.endswith(":"):
            entries += [f".SS {line[:-1]}"]
    return "\n".join(entries)


def main() -> None:
    template, page, *command = sys.argv[1:]
    help_text = subprocess.run([*command, "--help"], check=True, capture_output=True, text=True).stdout
    options, settings = re.split(r"^Settings\b.*$", help_text, flags=re.MULTILINE)
    text = Path(template).read_text()
    Path(page).write_text(
        text.replace("%options%", options_in(options)).replace("%settings%", options_in(settings))
    )


if __name__ == "__main__":
    main()
