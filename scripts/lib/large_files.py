"""Writes an import file that is as large as the limits allow.

    large_files.py employees|assets SHAPE FILE

The shapes are listed in `main`.
"""

import sys
import zipfile
from collections.abc import Iterator

ROWS = 100_000
MAX_FILE_BYTES = 50 * 1024 * 1024
CUSTOM_FIELDS = 50
# So many rows fill a file if each cell is as long as it may be.
LONG_CELL_ROWS = 500

SPREADSHEET_XMLNS = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
RELATIONSHIPS_XMLNS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

Table = Iterator[list[str]]


def header(kind: str) -> list[str]:
    if kind == "assets":
        return ["tag", "name", "category", "serial"]
    return ["employeeNumber", "firstName", "email", "manager"]


def record(kind: str, row: int) -> list[str]:
    """Each employee's manager comes later in the file, so that everyone is a manager."""
    if kind == "assets":
        return [f"{row:06}", "Laptop 14", "Laptop", f"S{row}"]
    manager = f"{row + 1:06}" if row % LONG_CELL_ROWS else ""
    return [f"{row:06}", "Ada", f"{row}@example.com", manager]


def with_custom_fields(kind: str, rows: int, name_length: int, text_length: int) -> Table:
    fields = range(CUSTOM_FIELDS)
    names = [f"{field:02}".ljust(name_length, "n") for field in fields]
    yield header(kind) + [f"custom.{name}" for name in names]

    for row in range(1, rows + 1):
        # The texts repeat within a row, because a workbook may have only 1,500,000 different ones.
        texts = [f"{row}-{field % 10}".ljust(text_length, "x")[:text_length] for field in fields]
        yield record(kind, row) + texts


def narrow(kind: str) -> Table:
    """Two columns that change each record of the file with long cells."""
    yield [header(kind)[0], "location" if kind == "assets" else "jobTitle"]
    for row in range(1, LONG_CELL_ROWS + 1):
        yield [f"{row:06}", "Changed"]


def faulty(kind: str) -> Table:
    """Each cell but the first is an error."""
    if kind == "employees":
        fields = [
            "firstName",
            "email",
            "personalEmail",
            "startDate",
            "lastDay",
            "onLeave",
            "fixedTerm",
            "neverStarted",
        ]
    else:
        fields = [
            "name",
            "category",
            "serial",
            "location",
            "purchaseDate",
            "dueOn",
            "status",
            "holder",
        ]

    yield [header(kind)[0]] + fields
    for row in range(1, ROWS + 1):
        yield [str(row)] + ["#" * 60] * len(fields)


def euros(kind: str) -> Table:
    """A euro sign is one byte in the file, and three in UTF-8."""
    yield header(kind) + ["custom.Note"]
    for row in range(1, ROWS + 1):
        yield record(kind, row) + ["€" * 480]


def write_csv(table: Table, path: str) -> None:
    with open(path, "w", encoding="windows-1252") as file:
        file.writelines(",".join(cells) + "\n" for cells in table)
        assert file.tell() <= MAX_FILE_BYTES


def write_sheet(book: zipfile.ZipFile, table: Table) -> list[str]:
    """Each cell holds the index of its text. Returns the texts, in the order of their indexes."""
    indexes: dict[str, int] = {}
    with book.open("xl/worksheets/sheet1.xml", "w") as sheet:
        sheet.write(f'<worksheet xmlns="{SPREADSHEET_XMLNS}"><sheetData>'.encode())
        for cells in table:
            row = ""
            for text in cells:
                index = indexes.setdefault(text, len(indexes))
                row += f'<c t="s"><v>{index}</v></c>'
            sheet.write(f"<row>{row}</row>".encode())
        sheet.write(b"</sheetData></worksheet>")
    return list(indexes)


def relationships(part_type: str, target: str) -> str:
    """The XML that leads from one part of a workbook to another."""
    link = f'<Relationship Id="one" Type="{RELATIONSHIPS_XMLNS}/{part_type}" Target="{target}"/>'
    return f"<Relationships>{link}</Relationships>"


def write_workbook(table: Table, path: str) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book:
        texts = write_sheet(book, table)
        shared = "".join(f"<si><t>{text}</t></si>" for text in texts)
        book.writestr("xl/sharedStrings.xml", f'<sst xmlns="{SPREADSHEET_XMLNS}">{shared}</sst>')

        namespaces = f'xmlns="{SPREADSHEET_XMLNS}" xmlns:r="{RELATIONSHIPS_XMLNS}"'
        sheets = '<sheets><sheet name="All" sheetId="1" r:id="one"/></sheets>'
        book.writestr("xl/workbook.xml", f"<workbook {namespaces}>{sheets}</workbook>")

        book.writestr("_rels/.rels", relationships("officeDocument", "xl/workbook.xml"))
        book.writestr(
            "xl/_rels/workbook.xml.rels", relationships("worksheet", "worksheets/sheet1.xml")
        )


def main(kind: str, shape: str, path: str) -> None:
    if shape == "workbook":
        write_workbook(with_custom_fields(kind, ROWS, name_length=10, text_length=6), path)
        return

    # These are generators, so only the chosen one does any work.
    tables = {
        "custom": with_custom_fields(kind, ROWS, name_length=10, text_length=8),
        "long-names": with_custom_fields(kind, ROWS, name_length=200, text_length=1),
        "long-cells": with_custom_fields(kind, LONG_CELL_ROWS, name_length=200, text_length=2000),
        "narrow": narrow(kind),
        "faulty": faulty(kind),
        "euros": euros(kind),
    }
    write_csv(tables[shape], path)


if __name__ == "__main__":
    main(*sys.argv[1:])
