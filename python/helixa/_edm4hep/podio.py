"""The collections of a ROOT file that podio wrote, as a TTree or an RNTuple."""

import re
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import awkward as ak
import numpy as np
import uproot

from .._messages import InputError

Array: TypeAlias = np.ndarray[Any, Any]

_ENCODING_SUFFIX = "__CellIDEncoding"


class Collections:
    """Reads a collection's fields for a range of events. Each field is one flat array over all of these events."""

    def __init__(self, file: Any, path: Path, first_event: int, events: int | None) -> None:
        if "events" not in file:
            contents = ", ".join(file.keys(cycle=False)) or "nothing"
            raise InputError(f"{path}: an EDM4hep file has a tree `events`, and this one holds {contents}")
        self.path = path
        self._file = file
        self._tree = file["events"]
        total = self._tree.num_entries
        if first_event >= total:
            raise InputError(f"{path}: there are {total} events, so there is no event {first_event}")
        self.events = range(first_event, total if events is None else min(total, first_event + events))
        # A TTree's branch has its parent before a slash, and the length of an array in brackets.
        self._keys = {re.sub(r".*/|\[\d+\]$", "", key): key for key in self._tree.keys()}  # noqa: SIM118
        names = [name for name in self._keys if "." not in name and not name.startswith("_")]
        types = {name: re.search(r"(\w+)Data>", self._tree[self._keys[name]].typename) for name in names}
        self.types = {
            name: found[1] if found else "not EDM4hep's" for name, found in types.items() if not name.startswith("GP")
        }
        """The type of each collection, such as `SimTrackerHit`."""

    def of_types(self, *types: str) -> list[str]:
        return [name for name, found in self.types.items() if found in types]

    def listing(self) -> str:
        return ", ".join(f"{name} ({kind})" for name, kind in self.types.items()) or "none"

    def has(self, field: str) -> bool:
        return field in self._keys

    def flat(self, field: str) -> Array:
        return np.asarray(ak.to_numpy(ak.flatten(self._jagged(field))))

    def counts(self, field: str) -> Array:
        """Returns the number of entries in each event."""
        return np.asarray(ak.to_numpy(ak.num(self._jagged(field))), np.int64)

    def vectors(self, field: str) -> Array:
        return np.stack([self.flat(f"{field}.{axis}") for axis in "xyz"], axis=1).astype(float)

    def relation(self, collection: str, *names: str) -> str | None:
        """Returns the first of these relations that the collection has. EDM4hep renamed several before version 1."""
        return next((field for name in names if self.has(f"{(field := f'_{collection}_{name}')}.index")), None)

    def id_of(self, collection: str) -> int:
        """Returns the number by which relations refer to a collection."""
        if collection in self._ids:
            return self._ids[collection]
        import mmh3

        # This is how podio derives the numbers.
        return int(mmh3.hash(collection, signed=False))

    def cell_encoding(self, collection: str) -> str | None:
        """Returns the names and widths of the bit fields of a collection's cell ids."""
        values = self._metadata("metadata", "GPStringKeys", "GPStringValues").get(collection + _ENCODING_SUFFIX)
        return values[0] if values else None

    @cached_property
    def _ids(self) -> dict[str, int]:
        info, table = "events___CollectionTypeInfo", "events___idTable"
        newer = self._metadata("podio_metadata", f"{info}.name", f"{info}.collectionID")
        return newer or self._metadata("podio_metadata", f"{table}/m_names", f"{table}/m_collectionIDs")

    def _metadata(self, tree: str, keys: str, values: str) -> dict[str, Any]:
        try:
            columns = [self._file[tree][name].array()[0].tolist() for name in (keys, values)]
        except uproot.KeyInFileError:
            return {}
        return dict(zip(*columns, strict=True))

    def _jagged(self, field: str) -> Any:
        if field not in self._keys:
            raise InputError(f"{self.path}: the field `{field}` is missing")
        return self._tree[self._keys[field]].array(entry_start=self.events.start, entry_stop=self.events.stop)


def decode_cells(cell_ids: Array, encoding: str) -> dict[str, Array]:
    """Splits DD4hep's cell ids. A field is `name:width` or `name:offset:width`, and a negative width has a sign."""
    fields = {}
    offset = 0
    for entry in encoding.split(","):
        name, *numbers = (part.strip() for part in entry.split(":"))
        offset = int(numbers[0]) if len(numbers) == 2 else offset
        width = abs(int(numbers[-1]))
        values = ((cell_ids >> np.uint64(offset)) & np.uint64(2**width - 1)).astype(np.int64)
        fields[name] = values - ((values >> (width - 1)) << width) if int(numbers[-1]) < 0 else values
        offset += width
    return fields
