"""Numbers as people write them: decimal commas, thousands marks, currency signs and units."""

import re
import unicodedata
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from cirus._types import Mask, record
from cirus.tables import arrow

_CURRENCY = "[$€£¥₹]"
_AFFIXES = re.compile(
    rf"[-(]?({_CURRENCY} ?)?[-+(]?[\d.,][\d.,' ]*?\)?( ?(?:%|{_CURRENCY}|°[CF]?)| [^\W\d_][^\s\d]{{0,7}}[23]?)?"
)
_EXPONENT = r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+|[-+]?(?i:inf|infinity)"


def _pattern(decimal: str) -> str:
    mark, point = (",", r"\.") if decimal == "." else (r"\.", ",")
    # The last form is India's, as in 1,23,456.
    whole = rf"\d+|[1-9]\d{{0,2}}(({mark}\d{{3}})+|( \d{{3}})+|('\d{{3}})+)" + (
        r"|[1-9]\d?(,\d\d)+,\d{3}" if decimal == "." else ""
    )
    return rf"^([-+]?(({whole})({point}\d*)?|{point}\d+)([eE][-+]?\d+)?|{_EXPONENT})$"


@record
class Spelling:
    """One way to read a column's distinct texts as numbers."""

    decimal: str
    prefix: str
    suffix: str
    bare: pa.Array
    """The texts without their prefix and suffix."""
    fits: Mask

    @classmethod
    def candidates(cls, texts: pa.Array, decimals: str) -> "list[Spelling]":
        sample = [text for text in arrow.to_strings(texts[:500]) if text]
        affixes = Counter((match[1] or "", match[2] or "") for match in map(_AFFIXES.fullmatch, sample) if match)
        prefix, suffix = affixes.most_common(1)[0][0] if affixes else ("", "")
        if not arrow.is_ascii(texts):
            texts = arrow.from_strings([_plain(text) for text in arrow.to_strings(texts)])
        for pattern in (re.escape(prefix).replace("\\ ", " "), re.escape(_plain(suffix)).replace("\\ ", " ") + "$"):
            if pattern.strip("$") or pattern.startswith("\\$"):
                texts = pc.replace_substring_regex(texts, pattern, "", max_replacements=1)
        if arrow.holds_any(texts, b"("):
            texts = pc.replace_substring_regex(texts, r"^\((.*)\)$", r"-\1")  # Accountants' negatives.
        if arrow.holds_any(texts, b"-"):
            # Ledgers put the sign last. Without decimals it could as well be a grade or an open range.
            texts = pc.replace_substring_regex(texts, r"^(\d.*[.,]\d+)-$", r"-\1")
        return [
            cls(decimal, prefix, suffix, texts, arrow.true(pc.match_substring_regex(texts, _pattern(decimal))))
            for decimal in decimals
        ]

    def values(self) -> pa.Array:
        """The numbers: integers if they all are."""
        texts = pc.replace_substring_regex(self.bare, r"^\+|[ ']", "")
        if self.decimal == ",":
            stored = pc.match_substring_regex(texts, f"^({_EXPONENT})$")
            texts = pc.if_else(stored, texts, pc.replace_substring(pc.replace_substring(texts, ".", ""), ",", "."))
        else:
            texts = pc.replace_substring(texts, ",", "")
        return plain_numbers(texts)

    def spell(self, values: pa.Array) -> pa.Array:
        texts = arrow.to_strings(values.cast(pa.string()))
        return arrow.from_strings([self.prefix + text.replace(".", self.decimal) + self.suffix for text in texts])


def _plain(text: str) -> str:
    """With ASCII digits and signs in place of full-width and typographic ones."""
    text = re.sub("[\uff01-\uff5e]+", lambda match: unicodedata.normalize("NFKC", match[0]), text)
    return text.replace("\u2212", "-").replace("\u2019", "'").replace("\u2009", " ")


def plain_numbers(texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Parse numbers as programs write them. Raises `ArrowInvalid` if there is anything else."""
    if not arrow.holds_any(texts[:200], b".") and not arrow.holds_any(texts, b"xX."):  # Arrow would read 0x1F as 31.
        try:
            return texts.cast(pa.int64())
        except pa.ArrowInvalid:
            pass  # Too large, or with an exponent.
    return texts.cast(pa.float64())


def could_be_grouped(texts: pa.Array | pa.ChunkedArray) -> bool:
    """Whether all points in some plain numbers could as well be thousands marks, as in 1.234."""

    def all_fit(part: pa.Array | pa.ChunkedArray) -> bool:
        return pc.all(pc.match_substring_regex(part, _pattern(","))).as_py() is not False

    return all_fit(texts[:200]) and arrow.holds_any(texts, b".") and all_fit(texts)


def is_lossy(texts: pa.Array | pa.ChunkedArray, values: pa.Array | pa.ChunkedArray) -> bool:
    """Whether numbers drop something that their texts have: leading zeros, or digits beyond a double's."""
    pattern = r"^\s*(0\d|\+\d{7}" + (
        ")" if pa.types.is_integer(values.type) else r"|-?\d{16}|-?0*\.?0*[1-9](\.?\d){17})"
    )
    return bool(pc.any(pc.match_substring_regex(texts, pattern)).as_py())
