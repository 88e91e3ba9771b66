# /// script
# dependencies = ["python-docx", "reportlab", "xlsxwriter"]
# ///
"""Makes the three offers in `offers/`. The companies and their prices are invented."""

from datetime import date
from pathlib import Path

import docx
import xlsxwriter
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Table

TITLE = "Offer for request RFQ-114: office furniture"
HEADER = ["Item", "Quantity", "Unit price (EUR)"]
QUANTITIES = {"Standing desk": 40, "Task chair": 60, "Monitor arm": 80}


def lines(*prices: float) -> list[list[str]]:
    return [
        [item, str(count), f"{price:.2f}"]
        for (item, count), price in zip(QUANTITIES.items(), prices, strict=True)
    ]


def make_pdf(path: Path) -> None:
    styles = getSampleStyleSheet()
    terms = ["Discount: 5% on the goods", "Freight: EUR 900.00", "Delivery: 21 days", "Warranty: 36 months"]
    SimpleDocTemplate(str(path), invariant=True).build(
        [
            Paragraph("Möbelwerk Grünau GmbH", styles["Title"]),
            Paragraph(TITLE, styles["Heading2"]),
            Table([HEADER, *lines(412, 189, 46.5)], style=[("GRID", (0, 0), (-1, -1), 0.5, "grey")]),
            PageBreak(),
            Paragraph("Terms", styles["Heading2"]),
            *(Paragraph(term) for term in terms),
        ]
    )


def make_word(path: Path) -> None:
    document = docx.Document()
    document.add_heading("Ateliers Lefèvre SARL", 1)
    document.add_paragraph(TITLE)
    table = document.add_table(rows=0, cols=len(HEADER), style="Table Grid")
    for line in [HEADER, *lines(379, 172, 41)]:
        for cell, text in zip(table.add_row().cells, line, strict=True):
            cell.text = text
    document.add_heading("Terms", 2)
    for term in ["Discount: 0%", "Freight: EUR 650.00", "Delivery: 28 days", "Warranty: 12 months"]:
        document.add_paragraph(term, style="List Bullet")
    document.save(str(path))


def make_workbook(path: Path) -> None:
    with xlsxwriter.Workbook(path) as book:
        money, percent = book.add_format({"num_format": "#,##0.00"}), book.add_format({"num_format": "0%"})
        prices = book.add_worksheet("Prices")
        prices.set_column("A:C", 18)
        prices.merge_range("A1:C1", "青葉オフィス株式会社 (Aoba Office)", book.add_format({"bold": True}))
        prices.write("A2", TITLE)
        prices.write_row("A4", HEADER)
        for row, (item, count, price) in enumerate(lines(395, 181, 44), 4):
            prices.write_row(row, 0, [item, int(count)])
            prices.write(row, 2, float(price), money)
        terms = book.add_worksheet("Terms")
        terms.set_column("A:B", 18)
        terms.write_column(
            "A1", ["Discount", "Freight (EUR)", "Delivery (days)", "Warranty (months)", "Dated"]
        )
        terms.write("B1", 0.02, percent)
        terms.write("B2", 1850, money)
        terms.write_column("B3", [30, 24])
        terms.write("B5", date(2026, 3, 2), book.add_format({"num_format": "d mmm yyyy"}))


if __name__ == "__main__":
    offers = Path(__file__).with_name("offers")
    offers.mkdir(exist_ok=True)
    make_pdf(offers / "gruenau.pdf")
    make_word(offers / "lefevre.docx")
    make_workbook(offers / "aoba.xlsx")
