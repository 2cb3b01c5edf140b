"""What calamine cannot take in an xlsx file, since it holds a full rectangle with a copy of each shared string."""

import io
import re
import zipfile

from sentilab.backend.io.readers.unpacking import Unpacked
from sentilab.backend.wording import listed

MOST_STRAYS = 100
_FAR_CELL = re.compile(rb' r="([A-Z]{3}\d+)"(?:[^>]*/>|.*?</(?:\w+:)?c>)', re.DOTALL)  # beyond column ZZ
_HUGE_NUMBER = re.compile(
    rb' s="\d+"(?=[^>]*>(?:<(?:\w+:)?f\b[^>]*>[^<]*(?:</[^>]*>)?)?<(?:\w+:)?v>-?(?:\d{9}|[\d.]+[eE]\+?\d))'
)
_SHARED = re.compile(rb' t="s"[^>]*><(?:\w+:)?v>(\d+)')


def tamed(data: bytes, file: Unpacked, notes: list[str]) -> bytes:
    """Without a few stray cells far to the right, and without the time format of numbers that are no time."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        file.options.check_size(file.name, sum(member.file_size for member in archive.infolist()), whole=True)
        parts = {name: archive.read(name) for name in archive.namelist()}
    sheets = {name: xml for name, xml in parts.items() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)}
    sizes = [*map(len, re.split(rb"</(?:\w+:)?si>", parts.get("xl/sharedStrings.xml", b"")))]
    shared = (sizes[min(int(number), len(sizes) - 1)] for xml in sheets.values() for number in _SHARED.findall(xml))
    file.options.check_size(file.name, sum(shared), whole=True)

    mended = {name: _HUGE_NUMBER.sub(b"", _without_strays(xml, file.name, notes)) for name, xml in sheets.items()}
    if mended == sheets:
        return data
    with zipfile.ZipFile(rebuilt := io.BytesIO(), "w") as archive:
        for name, content in (parts | mended).items():
            archive.writestr(name, content)
    return rebuilt.getvalue()


def _without_strays(xml: bytes, origin: str, notes: list[str]) -> bytes:
    strays = list(_FAR_CELL.finditer(xml))
    if not 0 < len(strays) <= MOST_STRAYS or b' r="ZZ' in xml:  # or the table itself is that wide
        return xml
    if filled := [cell[1].decode() for cell in strays if not cell[0].endswith(b"/>")]:
        notes.append(f"Skipped stray cells far to the right in {origin}: {listed(filled)}.")
    starts = [xml.rfind(b"<", 0, cell.start()) for cell in strays]
    return b"".join(xml[a:b] for a, b in zip([0, *(cell.end() for cell in strays)], [*starts, len(xml)], strict=True))
