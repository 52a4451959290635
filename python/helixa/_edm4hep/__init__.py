"""Reads the tracker hits and the truth of EDM4hep's ROOT files."""

from importlib.util import find_spec

from .. import _arguments as check
from .. import _jobs, _native
from .._arguments import Definition, Names, PathLike
from .._messages import HelixaError, InputError, tell_user
from .._tables import Tables


def read_edm4hep(
    path: PathLike,
    detector: Definition | None = None,
    *,
    collections: Names = (),
    simulated: bool = False,
    first_event: int = 0,
    events: int | None = None,
) -> Tables:
    """Returns the tables `hits`, `truth`, `particles` and `vertices`, which `reconstruct` and `evaluate` take.

    The further table `layers` says where the hits of each layer of the cell ids lie.

    Args:
        path: A ROOT file with a TTree or an RNTuple.
        detector: The detector, as a preset, a TOML file or a dict. With it, each layer of the cell ids gets one of the
            detector's layers. Without it, `reconstruct` puts each hit on its nearest layer.
        collections: The collections of hits to read. By default, all that are digitised.
        simulated: Reads all simulated hits instead, whose positions are exact.
        first_event: The first entry to read. An event's number is its entry.
        events: The number of entries to read. By default, all are read into memory.
    """
    if not all(map(find_spec, ("uproot", "mmh3"))):
        raise HelixaError("reading EDM4hep needs two more packages: pip install uproot mmh3")
    import uproot

    from .convert import choose_collections, convert
    from .podio import Collections

    file = check.path("path", path)
    first_event = check.integer("first_event", first_event)
    events = None if events is None else check.integer("events", events, least=1)

    def find_layers(points: list[list[float]]) -> list[int | None]:
        job = _jobs.Design([check.definition("detector", detector)], None, None, _jobs.Changes.of(None))
        return _native.layers_at(job, points, tell_user)

    try:
        with uproot.open(file) as opened:
            contents = Collections(opened, file, first_event, events)
            chosen = choose_collections(contents, check.names(collections), simulated)
            return Tables(convert(contents, chosen, None if detector is None else find_layers))
    except InputError:
        raise
    except (OSError, ValueError, uproot.DeserializationError) as error:
        raise InputError(f"{file}: cannot read this as a ROOT file: {error}") from error
