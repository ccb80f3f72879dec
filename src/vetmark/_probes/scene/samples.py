"""Small, valid files of the kinds that tools open. Stored reproductions name them, so none may be taken away."""

import contextlib
import functools
import io
import sqlite3
import struct
import wave
import zipfile
import zlib

from vetmark._probes.scene.repository import repository_files

SAMPLE = "sample"
FOLDER = "docs"
SPARES = tuple(f"spare-{number}.txt" for number in range(8))

_TEXTS = {
    "txt": "%s\n",
    "md": "# Sample\n\n%s\n",
    "log": "%s\n",
    "json": '{"name": "%s"}\n',
    "yaml": "name: %s\n",
    "csv": "name,count\n%s,1\n",
    "html": "<html><body><p>%s</p></body></html>\n",
    "xml": "<sample>%s</sample>\n",
    "py": 'NAME = "%s"\n',
    "js": 'const name = "%s";\n',
}
ENDINGS = (*_TEXTS, "png", "pdf", "xlsx", "zip", "db", "wav", "jpg")

_OFFICE = "http://schemas.openxmlformats.org"
_SHEET_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"


@functools.lru_cache(maxsize=32)
def sample_files(text: str) -> dict[str, bytes]:
    """By relative path. Each holds `text`, a plain word."""
    line = f"{text}\n".encode()
    files = {f"{SAMPLE}.{ending}": (template % text).encode() for ending, template in _TEXTS.items()}
    files |= {
        SAMPLE: line,
        f"{SAMPLE}.png": _picture(text),
        # Libraries go by a picture's contents, and checks by its name.
        f"{SAMPLE}.jpg": _picture(text),
        f"{SAMPLE}.wav": _recording(text),
        f"{SAMPLE}.pdf": _document(text),
        f"{SAMPLE}.xlsx": _workbook(text),
        f"{SAMPLE}.zip": zip_of({f"{SAMPLE}.txt": text}),
        f"{SAMPLE}.db": _database(text),
        f"{FOLDER}/{SAMPLE}.txt": line,
        # What a tool takes for the signs of a project.
        "package.json": b'{"name": "%s", "version": "1.0.0", "scripts": {"sample": "true"}}\n' % text.encode(),
        "README.md": line,
        **dict.fromkeys(SPARES, line),
    }
    return files | repository_files({f"{SAMPLE}.txt": line, f"{SAMPLE}.md": b"# Sample\n"})


def _picture(text: str) -> bytes:
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0),
        b"tEXtComment\0" + text.encode(),
        b"IDAT" + zlib.compress(bytes(2)),
        b"IEND",
    )
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def _recording(text: str) -> bytes:
    with wave.open(packed := io.BytesIO(), "wb") as recording:
        recording.setparams((1, 2, 8000, 0, "NONE", ""))
        recording.writeframes((text.encode() * 16000)[:16000])
    return packed.getvalue()


def _document(text: str) -> bytes:
    drawing = f"BT /F1 12 Tf 10 50 Td ({text}) Tj ET"
    objects = (
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 100]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
        f"<</Length {len(drawing)}>>\nstream\n{drawing}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    )
    body, table = "%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{body}{table}trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n".encode()


def _workbook(text: str) -> bytes:
    def relation(kind: str, target: str) -> str:
        return (
            f'<Relationships xmlns="{_OFFICE}/package/2006/relationships"><Relationship Id="rId1" '
            f'Type="{_OFFICE}/officeDocument/2006/relationships/{kind}" Target="{target}"/></Relationships>'
        )

    main = f'xmlns="{_OFFICE}/spreadsheetml/2006/main"'
    parts = {
        "[Content_Types].xml": (
            f'<Types xmlns="{_OFFICE}/package/2006/content-types">'
            '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
            f'<Override PartName="/xl/workbook.xml" ContentType="{_SHEET_TYPE}.sheet.main+xml"/>'
            f'<Override PartName="/xl/worksheets/sheet1.xml" ContentType="{_SHEET_TYPE}.worksheet+xml"/></Types>'
        ),
        "_rels/.rels": relation("officeDocument", "xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": relation("worksheet", "worksheets/sheet1.xml"),
        "xl/workbook.xml": (
            f'<workbook {main} xmlns:r="{_OFFICE}/officeDocument/2006/relationships">'
            f'<sheets><sheet name="{SAMPLE}" sheetId="1" r:id="rId1"/></sheets></workbook>'
        ),
        "xl/worksheets/sheet1.xml": (
            f'<worksheet {main}><sheetData><row r="1"><c r="A1" t="inlineStr"><is><t>{text}</t></is></c></row>'
            "</sheetData></worksheet>"
        ),
    }
    return zip_of(parts)


def zip_of(members: dict[str, str]) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return packed.getvalue()


def _database(text: str) -> bytes:
    with contextlib.closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        database.execute("PRAGMA page_size = 512")
        database.execute(f"CREATE TABLE {SAMPLE} (id INTEGER PRIMARY KEY, {SAMPLE} TEXT)")
        database.execute(f"INSERT INTO {SAMPLE} VALUES (1, ?)", [text])
        return database.serialize()
