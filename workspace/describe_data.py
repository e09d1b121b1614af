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
from importlib.util import find_spec

BLOCK = 1_000_000  # values
FIRST_VALUES = 10
PART_VALUES = 1000
MAX_VARIABLES = 200
MAX_MAT_VALUES = 16_000_000

# blocks(index) yields the values that a tuple of slices selects, in pieces and in order.
Variable = namedtuple("Variable", "name shape dtype attrs blocks")


def pieces(index):
    """Splits a selection into consecutive ones of at most BLOCK values."""
    ranges = [range(s.start, s.stop, s.step) for s in index]
    axis = next((a for a in range(len(ranges)) if math.prod(map(len, ranges[a + 1:])) <= BLOCK), None)
    if axis is None:
        yield index
        return
    rows = BLOCK // max(1, math.prod(map(len, ranges[axis + 1:])))
    for outer in itertools.product(*ranges[:axis]):
        for at in range(0, len(ranges[axis]), rows):
            part = ranges[axis][at:at + rows]
            yield (*outer, slice(part.start, part.stop, part.step), *index[axis + 1:])


def sliceable(name, array, attrs):
    return Variable(name, array.shape, array.dtype, attrs, lambda index: (array[p] for p in pieces(index)))


def sequential(name, shape, dtype, attrs, chunks, order="C"):
    """For values that can only be read from start to end."""
    def blocks(index):
        is_whole = all(len(range(s.start, s.stop, s.step)) == size for s, size in zip(index, shape))
        done = 0
        for chunk in chunks():
            first, done = done, done + len(chunk)
            if not is_whole:
                places = np.unravel_index(np.arange(first, done), shape, order)
                wanted = [(p >= s.start) & (p < s.stop) & ((p - s.start) % s.step == 0) for p, s in zip(places, index)]
                chunk = chunk[np.logical_and.reduce(wanted)]
            yield chunk
    return Variable(name, shape, dtype, attrs, blocks)


def from_npy(name, open_file):
    def header(file):
        is_old = np.lib.format.read_magic(file) == (1, 0)
        return (np.lib.format.read_array_header_1_0 if is_old else np.lib.format.read_array_header_2_0)(file)

    def chunks():
        if dtype.hasobject:
            raise ValueError("it holds pickled objects, which are never loaded")
        with open_file() as file:
            header(file)
            left, step = math.prod(shape), max(1, 8 * BLOCK // max(8, dtype.itemsize))
            for done in range(0, left, step):
                count = min(step, left - done)
                yield np.frombuffer(file.read(count * dtype.itemsize), dtype, count)

    with open_file() as file:
        shape, is_fortran, dtype = header(file)
    attrs = {"order": "column by column"} if is_fortran else {}
    return sequential(name, shape, dtype, attrs, chunks, "F" if is_fortran else "C")


def read_npy(path):
    return {}, [from_npy("array", lambda: open(path, "rb"))]


def read_npz(path):
    archive = zipfile.ZipFile(path)
    return {}, [from_npy(name[:-4], lambda name=name: archive.open(name)) for name in archive.namelist()]


class Transposed:
    """MATLAB stores its axes in the opposite order to HDF5's."""

    def __init__(self, array):
        self.array, self.shape, self.dtype = array, array.shape[::-1], array.dtype

    def __getitem__(self, index):
        return np.transpose(self.array[index[::-1]])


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
            if item.id.get_create_plist().fill_value_defined() == h5py.h5d.FILL_VALUE_USER_DEFINED and item.fillvalue:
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

    def within(group):
        for name, item in group.variables.items():
            attrs = {"dimensions": ", ".join(item.dimensions), **item.__dict__}
            yield sliceable(f"{group.path}/{name}".lstrip("/"), item, attrs)
        for child in group.groups.values():
            yield from within(child)

    file = netCDF4.Dataset(path)
    return file.__dict__, list(within(file))


def read_mat(path):
    from scipy.io import loadmat, matlab, whosmat
    if matlab.matfile_version(path)[0] == 2:
        return read_hdf5(path, Transposed)

    def blocks(name, shape, index):
        if math.prod(shape) > MAX_MAT_VALUES:
            raise ValueError("a v5 variable loads whole, and this one is too large; save it with -v7.3")
        array = loadmat(path, variable_names=[name])[name]
        if hasattr(array, "toarray"):
            array = array.toarray()
        return (array[piece] for piece in pieces(index[:array.ndim]))

    return {}, [
        Variable(name, shape, kind, {}, lambda index, name=name, shape=shape: blocks(name, shape, index))
        for name, shape, kind in whosmat(path)
    ]


def from_arrow(schema, rows, batches):
    def text(metadata):
        return {key.decode(): value for key, value in (metadata or {}).items() if key != b"ARROW:schema"}

    def chunks(name):
        return (batch.column(name).to_numpy(zero_copy_only=False) for batch in batches(name))

    return text(schema.metadata), [
        sequential(field.name, (rows,), field.type, text(field.metadata), lambda name=field.name: chunks(name))
        for field in schema
    ]


def read_parquet(path):
    import pyarrow.parquet
    file = pyarrow.parquet.ParquetFile(path, buffer_size=BLOCK, pre_buffer=False)
    return from_arrow(file.schema_arrow, file.metadata.num_rows, lambda name: file.iter_batches(columns=[name]))


def read_feather(path):
    import pyarrow.ipc
    schema = pyarrow.ipc.open_file(pyarrow.OSFile(path)).schema

    def batches(name):
        options = pyarrow.ipc.IpcReadOptions(included_fields=[schema.get_field_index(name)])
        file = pyarrow.ipc.open_file(pyarrow.OSFile(path), options=options)
        return map(file.get_batch, range(file.num_record_batches))

    return from_arrow(schema, sum(map(len, batches(schema.names[0]))), batches)


def show(value):
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return " ".join((f"{value:.7g}" if isinstance(value, float) else str(value)).split())[:200]


def summarise(blocks, attrs, wanted):
    """The first values, and statistics merged block by block, which loses no precision."""
    fills = [fill for key in ("_FillValue", "missing_value") for fill in np.ravel(attrs.get(key, []))]
    first, total, count, mean, squares, low, high = [], 0, 0, 0.0, 0.0, math.inf, -math.inf
    for block in blocks:
        is_masked = np.ma.isMaskedArray(block)  # by netCDF4, which has also unpacked it
        block = np.ma.ravel(block)
        first += block[:wanted - len(first)].tolist()
        if block.dtype.kind not in "biuf":
            if len(first) < wanted:
                continue
            break
        total += block.size
        values = block.compressed()
        values = values[~(np.isnan(values) | np.isin(values, [] if is_masked else fills))]
        if values.size:
            low, high = min(low, values.min().item()), max(high, values.max().item())
            values = values.astype("f8")
            shift, count = values.mean() - mean, count + values.size
            squares += values.var() * values.size + shift ** 2 * values.size * (count - values.size) / count
            mean += shift * values.size / count
    for at in range(0, len(first), FIRST_VALUES):
        yield f"{'values from ' + str(at) if at else 'first values'}: {', '.join(map(show, first[at:at + FIRST_VALUES]))}"
    if count:
        yield f"min {show(low)}, max {show(high)}, mean {show(mean)}, std {show(math.sqrt(squares / count))}"
    if count < total:
        yield f"left out as NaN or fill: {total - count} of {total}"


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
    except (ValueError, OSError, TypeError) as error:
        print(f"values not read: {error}")


def print_variables(attrs, variables, part):
    if not part:
        for key, value in attrs.items():
            print(f"{key}: {show(value)}")
        for variable in variables[:MAX_VARIABLES]:
            describe(variable, "", FIRST_VALUES)
        for variable in variables[MAX_VARIABLES:]:
            print(f"# {show(variable.name)}: shape {tuple(variable.shape)}, type {variable.dtype}")
        return
    by_name = {variable.name: variable for variable in variables}
    name, written = (part, "") if part in by_name else re.fullmatch(r"/?(.*?)(?:\[([^[]*)\])?", part).groups("")
    if len(variables) == 1 and re.fullmatch(r"[-\d:, ]*", name):
        name, written = variables[0].name, written or name
    chosen = [variable for variable in variables if f"{variable.name}/".startswith(f"{name}/")]
    if not chosen:
        raise ValueError(f"it has no variable {name}. It has: {', '.join(list(by_name)[:40])}")
    for variable in chosen:
        describe(variable, written, PART_VALUES if written else 10 * FIRST_VALUES)


def print_workbook(path):
    import openpyxl
    values, formulas = (openpyxl.load_workbook(path, read_only=True, data_only=only) for only in (True, False))
    for sheet in values.worksheets:
        print(f"# {sheet.title}")
        sources = formulas[sheet.title]
        for one in (sheet, sources):
            one.reset_dimensions()  # programs write wrong ones, which would cut rows off
        for row, source in zip(sheet.values, sources.values):
            # A formula that was never calculated has no value.
            cells = [formula if value is None else value for value, formula in zip(row, source)]
            if any(cell is not None for cell in cells):
                print("|", " | ".join("" if cell is None else " ".join(str(cell).split()) for cell in cells), "|")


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
