"""At a release, adds all that is public to the records: python -m interface BUILD [INCLUDE]."""

import sys
import tempfile
from pathlib import Path

from interface import RECORDS, breaks, documents, flags, headers, package, read_record

build = Path(sys.argv[1]).resolve()
include = Path(sys.argv[2]) if len(sys.argv) > 2 else Path(__file__).parents[3] / "include"
sys.path.insert(0, str(build / "python"))
with tempfile.TemporaryDirectory() as scratch:
    parts = {
        "headers": headers.describe(include, headers.CORE),
        "interop-headers": headers.describe_interop(include, build),
        "python": package.describe(),
        "flags": flags.describe(build),
        "json": documents.describe(build, Path(scratch)),
    }
if broken := [it for part, lines in parts.items() for it in breaks(read_record(part), lines)]:
    sys.exit("\n".join(["This build breaks what has been released:", *broken]))
for part, lines in parts.items():
    (RECORDS / f"{part}.txt").write_text("".join(f"{it}\n" for it in sorted(lines)))
