"""From bytes to text, for files, folders and pipes alike. Light to import."""

import codecs
from collections.abc import Iterable

from sentilab.backend.errors import UserError

# What people save text in. Among all that chardet knows, it takes one Western file in six for ISO 8859-15.
ENCODINGS = (
    "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32",
    "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874",
    "iso8859-1", "iso8859-2", "iso8859-7", "iso8859-9", "koi8-r", "cp866", "mac-roman",
    "cp932", "euc-jp", "gb18030", "big5", "cp949",
)  # fmt: skip
CONTEXT_BYTES, SAMPLE_BYTES = 160, 20_000
LOOK_AHEAD_BYTES = 20 * 10**6  # for more of a sample, once it has begun


def is_plain(data: bytes) -> bool:
    """ASCII, which reads the same in any encoding. UTF-16 differs from it by its zeros."""
    return data.isascii() and b"\0" not in data


def telling_lines(blocks: Iterable[bytes]) -> list[bytes]:
    """The lines that are not plain, after a little context. Among thousands of plain ones, a few would not count."""
    context, telling, ahead = b"", list[bytes](), 0
    for number, block in enumerate(blocks):
        if not number:
            first_lines = block[: block.rfind(b"\n", 0, CONTEXT_BYTES) + 1].splitlines(keepends=True)
            context = b"".join(first_lines[: [*map(is_plain, first_lines), False].index(False)])
        if not is_plain(block):
            telling += (line for line in block.splitlines(keepends=True) if not is_plain(line))
        ahead += len(block) * bool(telling)
        if ahead > LOOK_AHEAD_BYTES or sum(map(len, telling)) > SAMPLE_BYTES:
            break
    return [context, *telling] if telling else []


def encoding_of(blocks: Iterable[bytes], origin: str, named: str | None = None, unless_unicode: bool = False) -> str:
    """The name of a codec. The blocks must end where lines do. One that is `named` for many files may spare some."""
    if (named and not unless_unicode) or not (lines := telling_lines(blocks)):
        return named or "utf-8"
    import chardet

    sample = b"".join(lines)
    found = chardet.detect(sample, max_bytes=SAMPLE_BYTES, include_encodings=ENCODINGS, prefer_superset=True)
    encoding = codecs.lookup(found["encoding"]).name if found["encoding"] else ""
    if encoding.startswith("utf"):
        return encoding
    if not (named or encoding):
        raise UserError(f"{origin} is a binary file, not text. If it is text, name its encoding with --encoding.")
    _refuse_damaged_utf8(lines, origin)
    return named or encoding


def _refuse_damaged_utf8(lines: list[bytes], origin: str) -> None:
    """One bad byte rules UTF-8 out, and any other encoding would garble all the good lines in silence."""
    decoded = [line.decode(errors="replace") for line in lines[:1000] if not is_plain(line)]
    bad = [line for line in decoded if "\ufffd" in line]
    if 0 < 2 * len(bad) < len(decoded):
        near = bad[0][max(0, bad[0].index("\ufffd") - 30) :][:60].strip()
        raise UserError(f"{origin} mixes UTF-8 with another encoding, first in “{near}”. Save all of it as UTF-8.")


def shown(encoding: str) -> str:
    """As people know it. Any of these names is also one that `--encoding` takes."""
    usual = {"utf-8-sig": "UTF-8", "cp932": "MS932", "mac-roman": "MacRoman", "big5": "Big5"}
    return usual.get(encoding) or encoding.upper().replace("CP125", "Windows-125").replace("ISO8859", "ISO-8859")
