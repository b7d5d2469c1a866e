"""Counts the test cases in a folder of Boost.Test's XML reports."""

import sys
from pathlib import Path
from xml.etree import ElementTree


def main() -> None:
    results = [
        case.get("result")
        for report in Path(sys.argv[1]).glob("*.xml")
        for case in ElementTree.parse(report).iter("TestCase")
    ]
    passed, skipped = results.count("passed"), results.count("skipped")
    failed = len(results) - passed - skipped
    print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))


if __name__ == "__main__":
    main()
