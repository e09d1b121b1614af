"""Describes a data file as text: describe_data.py FILE PART. With neither, it lists what it lacks.

PART is empty, or a variable's name, a slice such as [0:10, 3], or both. Arrays are read a block
at a time, so their size does not matter. Nothing is unpickled, and no link leads to another file.
"""

import itertools
import math
import os
import re
import sys
import warnings
import zipfile
from collections import namedtuple
from decimal import ROUND_HALF_UP, Context, Decimal, localcontext
from functools import partial
from importlib.util import find_spec

BLOCK = 1_000_000  # values
FIRST_VALUES = 10
PART_VALUES = 1000
MAX_VARIABLES = 200
MAX_MAT_BYTES = 100_000_000
MAX_SHEET_ROWS = 50_000

# blocks(index) yields the values that a tuple of slices selects, in pieces and in order.
Variable = namedtuple("Variable", "name shape dtype attrs blocks")


def pieces(index, block=BLOCK):
    """Splits a selection into consecutive ones of at most `block` values."""
    ranges = [range(s.start, s.stop, s.step) for s in index]
    if not ranges:
        yield index
        return
    axis = next(a for a in range(len(ranges)) if math.prod(map(len, ranges[a + 1 :])) <= block)
    rows = block // max(1, math.prod(map(len, ranges[axis + 1 :])))
    for outer in itertools.product(*ranges[:axis]):
        for at in range(0, len(ranges[axis]), rows):
            part = ranges[axis][at : at + rows]
            yield (*outer, slice(part.start, part.stop, part.step), *index[axis + 1 :])


def block_for(dtype):
    return max(1, 8 * BLOCK // max(8, getattr(dtype, "itemsize", 8)))


def sliceable(name, array, attrs):
    def blocks(index):
        return (array[piece] for piece in pieces(index, block_for(array.dtype)))

    return Variable(name, array.shape, array.dtype, attrs, blocks)


def by_field(variable):
    """A record's fields, each as a variable."""
    fields = getattr(variable.dtype, "names", None)
    for field in fields or ():

        def blocks(index, field=field):
            return (block[field] for block in variable.blocks(index))

        name, dtype = f"{variable.name}/{field}", variable.dtype[field]
        yield from by_field(variable._replace(name=name, dtype=dtype, blocks=blocks))
    if not fields:
        yield variable


def sequential(name, shape, dtype, attrs, chunks, order="C"):
    """For values that can only be read from start to end."""

    def blocks(index):
        is_whole = all(len(range(s.start, s.stop, s.step)) == size for s, size in zip(index, shape))
        done = 0
        for chunk in chunks():
            first, done = done, done + len(chunk)
            if not is_whole:
                places = np.unravel_index(np.arange(first, done), shape, order)
                wanted = [
                    (p >= s.start) & (p < s.stop) & ((p - s.start) % s.step == 0)
                    for p, s in zip(places, index)
                ]
                chunk = chunk[np.logical_and.reduce(wanted)]
            yield chunk

    return Variable(name, shape, dtype, attrs, blocks)


def from_npy(name, open_file):
    def header(file):
        if np.lib.format.read_magic(file) == (1, 0):
            return np.lib.format.read_array_header_1_0(file)
        return np.lib.format.read_array_header_2_0(file)

    def chunks():
        if dtype.hasobject:
            raise ValueError("it holds pickled objects, which are never loaded")
        with open_file() as file:
            header(file)
            left, step = math.prod(shape), block_for(dtype)
            for done in range(0, left, step):
                size = min(step, left - done) * dtype.itemsize
                if len(data := file.read(size)) < size:
                    raise ValueError("the file is cut short")
                yield np.frombuffer(data, dtype)

    with open_file() as file:
        shape, is_fortran, dtype = header(file)
    attrs = {"order": "column by column"} if is_fortran else {}
    return sequential(name, shape, dtype, attrs, chunks, "F" if is_fortran else "C")


def read_npy(path):
    return {}, [from_npy("array", lambda: open(path, "rb"))]


def read_npz(path):
    archive = zipfile.ZipFile(path)
    return {}, [from_npy(name[:-4], partial(archive.open, name)) for name in archive.namelist()]


class Transposed:
    """MATLAB stores its axes in the opposite order to HDF5's."""

    def __init__(self, array):
        self.array, self.shape, self.dtype = array, array.shape[::-1], array.dtype

    def __getitem__(self, index):
        return np.transpose(self.array[index[::-1]])


def as_matlab_means(item):
    if item.attrs.get("MATLAB_empty"):  # then its values are its shape
        return np.empty(item[()].ravel())
    if item.attrs.get("MATLAB_class") == b"char" and item.size < BLOCK:
        return np.array(["".join(map(chr, row)) for row in np.atleast_2d(item[()].T)])
    return Transposed(item)


def read_hdf5(path, view=lambda array: array):
    import h5py

    file, variables, attrs = h5py.File(path, "r"), [], {}

    def visit(name, item):  # called for hard links only
        if not isinstance(item, h5py.Dataset):
            attrs.update({f"{name}/{key}".lstrip("/"): value for key, value in item.attrs.items()})
        elif item.is_virtual or item.external:
            attrs[name] = "not read: its values are in another file"
        elif item.shape is not None:
            own = {key: value for key, value in item.attrs.items() if not key.endswith("_LIST")}
            fill = item.id.get_create_plist().fill_value_defined()
            if fill == h5py.h5d.FILL_VALUE_USER_DEFINED and item.fillvalue:
                own.setdefault("_FillValue", item.fillvalue)
            variables.append(sliceable(name, view(item), own))

    visit("", file)
    file.visititems(visit)
    return attrs, variables


def refuse_outside_links(path):
    import h5py

    def leads_out(name, link):
        item = file[name] if isinstance(link, h5py.HardLink) else None
        is_elsewhere = isinstance(item, h5py.Dataset) and (item.is_virtual or item.external)
        return name if is_elsewhere or isinstance(link, h5py.ExternalLink) else None

    if h5py.is_hdf5(path):
        with h5py.File(path, "r") as file:
            if name := file.visititems_links(leads_out):
                raise ValueError(f"{name} is a link to another file")


def read_netcdf(path):
    import netCDF4

    refuse_outside_links(path)
    attrs, variables = {}, []

    def visit(group):
        prefix = f"{group.path.strip('/')}/".lstrip("/")
        attrs.update({prefix + key: value for key, value in group.__dict__.items()})
        for name, item in group.variables.items():
            own = {"dimensions": ", ".join(item.dimensions), **item.__dict__}
            variables.append(sliceable(prefix + name, item, own))
        for child in group.groups.values():
            visit(child)

    visit(file := netCDF4.Dataset(path))
    # The old format is not compressed, and reads zeros past its end.
    sizes = (math.prod(one.shape) * one.dtype.itemsize for one in variables)
    if file.disk_format == "NETCDF3" and os.path.getsize(path) < sum(sizes):
        raise ValueError("the file is cut short")
    return attrs, variables


def read_mat(path):
    from scipy.io import loadmat, matlab, whosmat

    if matlab.matfile_version(path)[0] == 2:
        return read_hdf5(path, as_matlab_means)

    def flattened(name, value):
        if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
            for field in value.dtype.names:
                yield from flattened(f"{name}/{field}", value[field].item())
        elif hasattr(value, "toarray"):
            rows = value.tocsr()

            def blocks(index):
                return (rows[piece].toarray() for piece in pieces(index))

            yield Variable(name, rows.shape, rows.dtype, {"stored": "sparse"}, blocks)
        else:
            yield sliceable(name, np.asarray(value), {})

    def refuse(index):
        raise ValueError("a v5 variable loads whole, and this is too large; save it with -v7.3")

    def load(name, shape, kind):
        # The shape of a struct or a cell says nothing of its size, so the file's must.
        is_nested = kind in ("struct", "cell", "sparse")
        if (os.path.getsize(path) if is_nested else 8 * math.prod(shape)) > MAX_MAT_BYTES:
            return [Variable(name, shape, kind, {}, refuse)]
        return flattened(name, loadmat(path, variable_names=[name])[name])

    return {}, (variable for entry in whosmat(path) for variable in load(*entry))


def from_arrow(schema, rows, batches):
    from pyarrow import types

    def text(metadata):
        return {key.decode(): metadata[key] for key in metadata or () if key != b"ARROW:schema"}

    def chunks(name, route):
        for batch in batches(name):
            column = batch.column(name)
            for at in route:
                column = column.flatten()[at]
            if types.is_decimal(column.type):
                column = column.cast("float64", safe=False)
            if column.null_count and types.is_integer(column.type):  # else they become floats
                yield np.ma.array(column.fill_null(0), mask=column.is_null().to_numpy(False))
            else:
                yield column.to_numpy(zero_copy_only=False)

    def leaves(field, name, column, route):
        if types.is_struct(field.type):
            for at, child in enumerate(field.type):
                yield from leaves(child, f"{name}/{child.name}", column, [*route, at])
        else:
            values = partial(chunks, column, route)
            yield sequential(name, (rows,), str(field.type), text(field.metadata), values)

    return text(schema.metadata), [v for f in schema for v in leaves(f, f.name, f.name, [])]


def read_parquet(path):
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(path, buffer_size=BLOCK, pre_buffer=False)
    schema = file.schema_arrow

    def batches(name):
        is_small = pyarrow.types.is_primitive(schema.field(name).type)
        return file.iter_batches(BLOCK // 10 if is_small else 100, columns=[name])

    return from_arrow(schema, file.metadata.num_rows, batches)


def read_feather(path):
    import pyarrow.ipc

    if pyarrow.OSFile(path).read(4) == b"FEA1":
        raise ValueError("it is Feather version 1. Save it as version 2")
    schema = pyarrow.ipc.open_file(pyarrow.OSFile(path)).schema

    def batches(name):
        options = pyarrow.ipc.IpcReadOptions(included_fields=[schema.get_field_index(name)])
        file = pyarrow.ipc.open_file(pyarrow.OSFile(path), options=options)
        return map(file.get_batch, range(file.num_record_batches))

    return from_arrow(schema, sum(map(len, batches(schema.names[0]))), batches)


def show(value):
    if isinstance(value, np.ndarray) and value.dtype.kind != "M":
        value = value[: FIRST_VALUES * 10].tolist() if value.ndim else value[()]
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return " ".join(re.sub(r"^(-?\d+)\.0$", r"\1", str(value)).split())[:200]


def summarise(blocks, attrs, wanted):
    """The first values, and statistics merged block by block, which loses no precision."""
    written = [*np.ravel(attrs.get("_FillValue", [])), *np.ravel(attrs.get("missing_value", []))]
    fills = [fill for fill in map(show, written) if re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", fill)]
    first, total, count, mean, squares, low, high = [], 0, 0, 0.0, 0.0, math.inf, -math.inf
    for block in blocks:
        is_masked = np.ma.isMaskedArray(block)  # by a library that knows its fill values
        block = np.ma.ravel(block)
        first += list(block[: wanted - len(first)])
        if block.dtype.kind not in "biuf":
            if len(first) < wanted:
                continue
            break
        total += block.size
        values = block.compressed()
        # A fill value may be stored at another precision than the values.
        kind = values.dtype if values.dtype.kind == "f" else "f8"
        is_fill = np.isin(values, np.array([] if is_masked else fills, kind))
        values = values[~(np.isnan(values) | is_fill)]
        if values.size:
            low, high = min(low, values.min()), max(high, values.max())
            values = values.astype("f8")
            shift, count = values.mean() - mean, count + values.size
            squares += values.size * (values.var() + shift**2 * (count - values.size) / count)
            mean += shift * values.size / count
    if count:
        yield f"min {show(low)}, max {show(high)}, mean {mean:.12g}, std {math.sqrt(squares / count):.12g}"
    if count < total:
        yield f"left out as NaN or fill: {total - count} of {total}"
    for at in range(0, len(first), FIRST_VALUES):
        yield f"{'values from ' + str(at) if at else 'first values'}: {', '.join(map(show, first[at : at + FIRST_VALUES]))}"


def index_of(written, shape):
    parts = written.split(",") if written else []
    if len(parts) > len(shape) or not re.fullmatch(r"[-\d\s:,]*", written):
        raise ValueError(f"[{written}] is no slice of the shape {shape}")
    index = []
    for part, size in itertools.zip_longest(parts, shape, fillvalue=":"):
        bounds = [int(bound) if bound.strip() else None for bound in part.split(":")]
        if len(bounds) == 1:
            if not -size <= (bounds[0] or 0) < size:
                raise ValueError(f"{part} is outside the shape {shape}")
            bounds = [(bounds[0] or 0) % size, (bounds[0] or 0) % size + 1]
        index.append(slice(*slice(*bounds).indices(size)))
    if any(part.step < 0 for part in index):
        raise ValueError("a slice cannot run backwards")
    return tuple(index)


def describe(variable, written, wanted):
    index = index_of(written, variable.shape)
    print(f"# {show(variable.name)}{f'[{written}]' if written else ''}")
    print(f"shape {tuple(variable.shape)}, type {variable.dtype}")
    for key, value in variable.attrs.items():
        print(f"{key}: {show(value)}")
    try:
        print(*summarise(variable.blocks(index), variable.attrs, wanted), sep="\n")
    except (ValueError, OSError, TypeError, RuntimeError) as error:
        print(f"values not read: {error}")


def print_variables(attrs, variables, part):
    """`variables` is gone through once, so that those which load whole are not all held."""
    if not part:
        for key, value in attrs.items():
            print(f"{key}: {show(value)}")
    name, written = re.fullmatch(r"/?(.*?)(?:\[([-\d\s:,]*)\])?", part, re.DOTALL).groups("")
    if re.fullmatch(r"[-\d, ]*:[-\d:, ]*", name):
        name, written = "", name
    names, found = [], 0
    for variable in itertools.chain.from_iterable(map(by_field, variables)):
        names.append(variable.name)
        if name and not f"{variable.name}/".startswith(f"{name}/"):
            continue
        if (found := found + 1) > MAX_VARIABLES:
            print(f"# {show(variable.name)}: shape {tuple(variable.shape)}, type {variable.dtype}")
        else:
            wanted = PART_VALUES if written else 10 * FIRST_VALUES if name else FIRST_VALUES
            describe(variable, written, wanted)
    if name and not found:
        raise ValueError(f"it has no variable {name}. It has: {', '.join(names[:40])}")


def as_shown(value, pattern):
    """A cell as its number format shows it. A format that is not understood is given beside it."""
    if type(value) is bool:
        return str(value).upper()
    if type(value) not in (int, float):
        return " ".join(str("" if value is None else value).split()).removesuffix(" 00:00:00")
    # A sheet keeps 15 digits, so 0.1 + 0.2 is 0.3 there.
    value = Decimal(f"{value:.15g}") if type(value) is float else value
    if pattern.lower() in ("general", "@"):
        return str(value)
    sections = re.sub(r'\[\$([^]-]*)[^]]*\]|\[[A-Za-z]+\]|[_*].|["\\]', r"\1", pattern).split(";")
    sign, section = ("", sections[1]) if value < 0 and sections[1:] else ("-", sections[0])
    if not (match := re.fullmatch(r"([^#0?[]*)([#,]*0+|[#,]*#)(?:\.(0+))?([^#0?,]*)", section)):
        return f"{value} (format {pattern})"
    before, whole, places, after = match.groups("")
    number = abs(Decimal(value)) * (100 if "%" in section and '"%' not in pattern else 1)
    width = whole.count("0") + bool(places) + len(places)
    with localcontext(Context(rounding=ROUND_HALF_UP)):
        digits = f"{number:0{width or 1}{',' * (',' in whole)}.{len(places)}f}"
    return f"{sign * (value < 0)}{before}{digits}{after}".strip()


def print_workbook(path):
    import openpyxl

    load = partial(openpyxl.load_workbook, path, read_only=True)
    values, formulas = load(data_only=True), load()
    for sheet in values.worksheets:
        print(f"# {sheet.title}")
        sources = formulas[sheet.title]
        for one in (sheet, sources):
            one.reset_dimensions()  # programs write wrong ones, which would cut rows off
        for number, (row, source) in enumerate(zip(sheet.rows, sources.values)):
            if number == MAX_SHEET_ROWS:
                print(f"[The rows after {MAX_SHEET_ROWS} are not shown.]")
                break
            # A formula that was never calculated has no value.
            cells = [
                as_shown(formula if cell.value is None else cell.value, cell.number_format)
                for cell, formula in zip(row, source)
            ]
            if any(cells):
                print("|", " | ".join(cell.replace("|", r"\|") for cell in cells), "|")
    names = " ".join(zipfile.ZipFile(path).namelist())
    if left := sorted(set(re.findall(r"xl/(comments|charts|media)", names))):
        print(f"[Not shown: the workbook's {', '.join(left)}.]")


def print_missing_libraries():
    for ending, (_, *libraries) in FORMATS.items():
        if missing := [name for name in libraries if not find_spec(name)]:
            print(ending, INSTALL, *missing)


FORMATS = {
    ".npy": (read_npy, "numpy"),
    ".npz": (read_npz, "numpy"),
    ".h5": (read_hdf5, "h5py"),
    ".hdf5": (read_hdf5, "h5py"),
    ".nc": (read_netcdf, "netCDF4", "h5py"),
    ".mat": (read_mat, "scipy", "h5py"),
    ".parquet": (read_parquet, "pyarrow", "numpy"),
    ".feather": (read_feather, "pyarrow", "numpy"),
    ".xlsx": (None, "openpyxl"),
}
INSTALL = "Run: python3 -m pip install"

warnings.simplefilter("ignore")
sys.stdout.reconfigure(encoding="utf-8", errors="replace")
if len(sys.argv) == 1:
    sys.exit(print_missing_libraries())
reader, *libraries = FORMATS[os.path.splitext(sys.argv[1])[1].lower()]
try:
    if reader:
        import numpy as np

        print_variables(*reader(sys.argv[1]), sys.argv[2])
    else:
        print_workbook(sys.argv[1])
except ModuleNotFoundError:
    sys.exit(f"Python lacks a library. {INSTALL} {' '.join(libraries)}")
except Exception as error:  # each library has its own kinds, and the message is the cause
    sys.exit(" ".join(str(error).split()) or type(error).__name__)
