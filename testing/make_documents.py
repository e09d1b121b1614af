"""Writes one file of each format with the format's own library, and prints NumPy's statistics."""

import json
import os

import docx
import h5py
import netCDF4
import numpy as np
import openpyxl
import pyarrow.feather
import pyarrow.parquet
import scipy.io
import scipy.sparse
from PIL import Image, ImageDraw, ImageFont
from reportlab.pdfgen.canvas import Canvas

# Over a million values, so that several blocks are merged; far from zero, to try their precision.
values = np.random.default_rng(1).normal(1000, 3, (3000, 400))
values[::7, 3] = np.nan
filled = np.nan_to_num(values, nan=-999)

np.save("a.npy", values)
np.save("fortran.npy", np.asfortranarray(values))
np.savez_compressed("a.npz", temp=values, names=np.array(["ab", "cd"]))
scipy.io.savemat("a.mat", {"temp": values, "label": "text"})
with h5py.File("a.h5", "w") as file:
    file.create_dataset("temp", data=filled).attrs.update(units="kelvin", _FillValue=-999.0)
    file["group/scalar"] = 5
with h5py.File("v73.mat", "w", userblock_size=512) as file:
    file["temp"] = values.T
with open("v73.mat", "r+b") as file:
    file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
for name, kind in ("a.nc", "NETCDF4"), ("classic.nc", "NETCDF3_CLASSIC"):
    with netCDF4.Dataset(name, "w", format=kind) as file:
        file.createDimension("y", 3000), file.createDimension("x", 400)
        file.createVariable("temp", "f8", ("y", "x"), fill_value=-999)[:] = filled
        file["temp"].units = "kelvin"
table = pyarrow.table({"temp": pyarrow.array(values.ravel(), from_pandas=True)})
pyarrow.parquet.write_table(table, "a.parquet")
pyarrow.feather.write_feather(table, "a.feather")

with h5py.File("odd.h5", "w") as file:
    file.create_dataset("narrow", data=np.float32([1, 2, -999.9])).attrs["missing_value"] = -999.9
    file["record"] = np.array([(2**60 + 1, 1700000010.5)], [("id", "i8"), ("time", "f8")])
scipy.io.savemat("odd.mat", {"holder": {"inner": [1, 3]}, "identity": scipy.sparse.eye(4)})
days = np.array(["2020-01-01", "2021-01-01"], "datetime64[ns]")
pyarrow.parquet.write_table(pyarrow.table({"id": [2**60 + 1, None], "day": days}), "odd.parquet")
places = [{"city": "Oslo", "at": {"lat": 59.5}}, None, {"city": "Rome", "at": {"lat": 41.5}}]
pyarrow.parquet.write_table(pyarrow.table({"place": places}), "struct.parquet")


class Trap:
    def __reduce__(self):
        return open, (MARKER, "w")


MARKER = os.path.abspath("marker")
np.save("pickled.npy", np.array([Trap()], dtype=object))
with open("../outside.bin", "w") as file:
    file.write("hunter2!")
with h5py.File("linked.h5", "w") as file:
    file.create_dataset("leak", (1,), "S8", external=[(MARKER + "/../../outside.bin", 0, 8)])

for name, password in ("-a.pdf", None), ("locked.pdf", "secret"):
    pdf = Canvas(name, encrypt=password)
    pdf.setTitle("Field notes")
    for animal in "aardvark", "buffalo", "capybara":
        pdf.drawString(72, 700, f"All about the {animal}")
        pdf.showPage()
    pdf.save()

document = docx.Document()
document.add_heading("Budget", 1)
document.add_table(2, 2).cell(1, 1).text = "walrus"
document.save("a.docx")

document = docx.Document()
typed = document.add_paragraph(r"Call get_debug_flag in __init__ if a*b < c[0], from C:\*.txt")
document.add_comment(typed.runs, "Ask legal first", author="Ann")
document.save("comment.docx")

book = openpyxl.Workbook()
book.active.append(["item", 3, "=B1*2"])
book.create_sheet("Totals").append(["narwhal", 4.5])
book.save("a.xlsx")

book = openpyxl.Workbook()
formats = [
    (0.075, "0.0%"),
    (1300.245, '"$"#,##0.00'),
    (-5, "#,##0_);[Red](#,##0)"),
    (501, "00000"),
    (45292, "yyyy-mm-dd"),
    (1500000, "0.0,,"),
]
for column, (value, pattern) in enumerate(formats, 1):
    book.active.cell(1, column, value).number_format = pattern
book.active["A1"].comment = openpyxl.comments.Comment("Check", "Ann")
book.save("formats.xlsx")

book = openpyxl.Workbook()
book.active.append(["mode", "fast | safe", True])
for column, stored in enumerate(["2024.0", "2.5", "0.30000000000000004", "1.2E3", "-17.0"], 1):
    book.active.cell(2, column, stored).data_type = "n"
book.save("general.xlsx")

image = Image.new("RGB", (600, 120), "white")
ImageDraw.Draw(image).text((20, 30), "INVOICE 4217", "black", ImageFont.load_default(48))
for ending in "png", "jpg", "gif", "webp":
    image.save(f"a.{ending}")
image.save("scan.pdf")

statistics = [np.nanmin, np.nanmax, np.nanmean, np.nanstd]
print(
    json.dumps(
        {
            "whole": [f(values) for f in statistics],
            "slice": [f(values[5:2900:2, 3]) for f in statistics],
        }
    )
)
