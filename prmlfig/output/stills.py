"""A sheet as the bytes of a file, the same on every run."""

import logging
from io import BytesIO

import numpy as np

from prmlfig.figures.sheet import Sheet

_UNDATED = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


# Embedding Computer Modern in a PDF would otherwise print warnings about the dates in its header.
logging.getLogger("fontTools.ttLib.tables._h_e_a_d").setLevel(logging.ERROR)


def encode(sheet: Sheet, format: str) -> bytes:
    if format == "csv":
        return _table(sheet)
    options = {"pil_kwargs": {"compress_level": 4}} if format == "png" else {"dpi": max(sheet.dpi, 300)}
    sheet.savefig(file := BytesIO(), format=format, metadata=_UNDATED[format], **options)
    return file.getvalue()


def _table(sheet: Sheet) -> bytes:
    """One row a point. Curves are named by us and from identifiers, so no cell needs quoting."""
    lines = ["curve,x,y,z"]
    for name, columns in sheet.curves:
        if columns[-1].ndim > columns[0].ndim:
            columns = (*np.meshgrid(*columns[:2], indexing="ij"), columns[2])
        cells = [[f"{value:.12g}" if abs(value) < np.inf else "" for value in np.ravel(c).tolist()] for c in columns]
        lines += [",".join([name, *row, ""][:4]) for row in zip(*cells)]
    return "\n".join([*lines, ""]).encode(
        "utf-8-sig" if not all(name.isascii() for name, _ in sheet.curves) else "utf-8"
    )
