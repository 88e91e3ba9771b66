"""How long reading takes, against another checkout's readers.

    python -m benchmarks.documents PATH_OF_THE_OTHER_CHECKOUT [--scale 1]

Each file is read once by each, in a new process. The times are CPU, with that of the reader's own process.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import docx
import openpyxl
import xlsxwriter
from reportlab.pdfgen.canvas import Canvas

ROWS, PAGES = 100_000, 300
WORDS = ["the", "supplier", "shall", "deliver", "goods", "within", "thirty", "days", "of", "an", "order,"]
READ = """
import pathlib, psutil, sys
try:
    from planloom.tools.files.documents import read_document
except ModuleNotFoundError:  # where b429e56 has it
    from planloom.tools.documents import read_document
def cpu():  # a pooled reader is still running, so the times of ended children leave it out
    own = psutil.Process()
    return sum(sum(each.cpu_times()[:4]) for each in [own, *own.children(recursive=True)])
before = cpu()
read_document(pathlib.Path(sys.argv[1]))
print(cpu() - before)
"""


def sentence(words: int) -> str:
    return " ".join(random.choices(WORDS, k=words))


def rows(path: Path, scale: float) -> None:
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        day, money = (book.add_format({"num_format": code}) for code in ("yyyy-mm-dd", '#,##0.00 "kr"'))
        for row in range(round(ROWS * scale)):
            sheet.write_row(row, 0, [row, sentence(3), random.randrange(100)])
            sheet.write(row, 3, 45000 + row % 900, day)
            sheet.write(row, 4, random.randrange(10**6) / 100, money)


def coloured(path: Path, scale: float) -> None:
    book, colour = openpyxl.Workbook(), openpyxl.styles.PatternFill("solid", "FF0000")
    for row in range(1, round(5000 * scale) + 1):
        book.active.cell(row, 1, row)
        book.active.cell(row, 16384).fill = colour
    book.save(path)


def pages(path: Path, scale: float) -> None:
    canvas = Canvas(str(path))
    for _ in range(round(PAGES * scale)):
        for line in range(50):
            canvas.drawString(50, 800 - 15 * line, sentence(12 if line < 40 else 4))
            if line >= 40:
                canvas.drawRightString(random.choice([400, 500]), 800 - 15 * line, f"{line * 3.5:.2f}")
        canvas.showPage()
    canvas.save()


def clauses(path: Path, scale: float) -> None:
    document = docx.Document()
    for _ in range(round(PAGES * 5 * scale)):
        document.add_paragraph(sentence(6))._p.style = "ListNumber"
        document.add_paragraph(sentence(90))
    document.save(str(path))


FILES = {"rows.xlsx": rows, "coloured.xlsx": coloured, "pages.pdf": pages, "clauses.docx": clauses}


def seconds(checkout: Path, file: Path) -> float:
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve() / "src")}
    return float(subprocess.check_output([sys.executable, "-P", "-c", READ, file], env=environment))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("--only", choices=FILES, nargs="+", default=FILES)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of each file")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.only:
            random.seed(0)
            FILES[name](file := Path(folder, name), arguments.scale)
            ours, theirs = seconds(Path(__file__).parents[1], file), seconds(arguments.other, file)
            print(f"{name}: {ours:.2f} s against {theirs:.2f} s, {ours / theirs:.2f} times", flush=True)


if __name__ == "__main__":
    main()
