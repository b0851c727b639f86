"""Measure the CPU time and the memory of reading an invented manual of any length.

python scripts/time_reading.py SUFFIX SECTIONS    # .txt, .md, .html, or .pdf with a page each
"""

import argparse
import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from reportlab.pdfgen.canvas import Canvas

from factloom.read.sources import gather_corpus

PROSE = (
    "Stage {n} of the pump turns at 900 rpm. Its seal was made by Halden, and is checked weekly."
)
SECTIONS = {
    ".txt": f"{PROSE}\n\n",
    ".md": f"## Stage {{n}}\n\n{PROSE}\n\n| Part | Torque |\n|-|-|\n| Bolt | 4 Nm |\n\n",
    ".html": f"<h2>Stage {{n}}</h2><p>{PROSE}<table><tr><th>Part<th>Torque<tr><td>Nut<td>4</table>",
}
LINES_ON_A_PAGE = 25


def write_manual(path: Path, sections: int) -> None:
    if path.suffix in SECTIONS:
        with path.open("w") as file:
            file.writelines(SECTIONS[path.suffix].format(n=n) for n in range(sections))
        return
    canvas = Canvas(str(path))
    for page in range(sections):
        canvas.setFont("Helvetica", 10)
        for line in range(LINES_ON_A_PAGE):
            canvas.drawString(72, 720 - 14 * line, PROSE.format(n=page * LINES_ON_A_PAGE + line))
        canvas.showPage()
    canvas.save()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suffix", choices=[*SECTIONS, ".pdf"])
    parser.add_argument("sections", type=int)
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        path = Path(folder, f"manual{given.suffix}")
        write_manual(path, given.sections)
        started = time.process_time()
        gather_corpus(path)
        seconds = time.process_time() - started
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # Linux counts in KiB.
        print(f"{path.stat().st_size / 1e6:.1f} MB: {seconds:.1f} s, at most {peak / 1e9:.2f} GB")
