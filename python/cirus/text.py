"""Plain-text tables for summaries."""


def aligned(rows: list[list[str]], text_columns: int = 1) -> str:
    """Rows as lines, with the first columns flush left and the others, which hold numbers, flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if at < text_columns else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )
