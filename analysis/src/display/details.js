// The panel that describes the picked line. All of it is set as text, never as markup.

/** A hit is the line's own, or on the track but from another particle, or the particle's but not on the track. */
const ROLE_COLOURS = { own: "#fff", foreign: "#ff7b72", lacking: "#ffd33d" };
/** TrackML's and ACTS's particle ids have up to 19 digits, for which a table has no room. */
const ID_DIGITS_SHOWN = 10;
const HELP = "Click a line to see its hits and truth. Scroll to zoom, and drag to move or turn; Shift moves the 3D view.";

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const rounded = (value) => String(Number(value.toPrecision(4)));
const tableRow = (tag, cells, className = "") => element("tr", { className }, ...cells.map((cell) => element(tag, {}, cell)));
const trackId = (event, track) => event.tracks.id?.[track] ?? track;

/** The hits of a line and of its particle, each with its role. */
function rolesOf(event, line) {
  const made = line.particle < 0 ? [] : Array.from(hitsOf(event.particles, line.particle));
  const [isMade, isOnLine] = [new Set(made), new Set(line.hits)];
  const own = line.hits.map((hit) => ({ hit, role: !DATA.has_truth || isMade.has(hit) ? "own" : "foreign" }));
  return own.concat(made.filter((hit) => !isOnLine.has(hit)).map((hit) => ({ hit, role: line.track < 0 ? "own" : "lacking" })));
}

/** The ids of the particles that made each of some hits. */
function makersOf({ particles }, hits) {
  const makers = new Map(hits.map(({ hit }) => [hit, []]));
  particles.particle_id?.forEach((id, index) => hitsOf(particles, index).forEach((hit) => makers.get(hit)?.push(id)));
  return makers;
}

function parameters({ tracks, particles }, { track, particle, pt }) {
  const fitted = (column) => (track >= 0 && tracks[column] ? rounded(tracks[column][track]) : "");
  const truly = (column) => (particle >= 0 ? rounded(particles[column][particle]) : "");
  const radius = particle < 0 ? "" : rounded(across([particles.vx[particle], particles.vy[particle]], DATA.beam));
  const rows = [
    ["pT [GeV]", track >= 0 && !tracks.pt ? `≈ ${rounded(pt)}` : fitted("pt"), truly("pt")],
    ["η", fitted("eta"), truly("eta")],
    ["φ [rad]", fitted("phi"), truly("phi")],
    ["charge", fitted("charge"), truly("charge")],
    ["d0 [mm]", fitted("d0"), ""],
    ["z0, true z [mm]", fitted("z0"), truly("vz")],
    ["production radius [mm]", "", radius],
    ["χ² / ndof", tracks.ndof?.[track] ? `${fitted("chi2")} / ${tracks.ndof[track]}` : "", ""],
    ["vertex, collision", tracks.vertex_id?.[track] >= 0 ? tracks.vertex_id[track] : "", particles.vertex_id?.[particle] ?? ""],
    ["origin", "", particle < 0 ? "" : particles.origin[particle] ? "secondary" : "prompt"],
    ["layers", "", truly("n_layers")],
  ];
  const filled = rows.filter(([, own, truth]) => own !== "" || truth !== "");
  const header = ["", track < 0 ? "" : DATA.noun, particle < 0 ? "" : "particle"];
  return element("table", { id: "parameters" }, tableRow("th", header), ...filled.map((cells) => tableRow("td", cells)));
}

function hitTable(event, hits) {
  const makers = makersOf(event, hits);
  const row = ({ hit, role }) => {
    const position = Array.from(positionOf(event, hit), (value) => value.toFixed(1));
    const ids = makers.get(hit).map(String);
    const shown = ids.map((id) => (id.length > ID_DIGITS_SHOWN ? `…${id.slice(-ID_DIGITS_SHOWN)}` : id));
    const maker = DATA.has_truth ? [element("span", { title: ids.join(" ") }, shown.join(" ") || "noise")] : [];
    return tableRow("td", [event.hits.id[hit], DATA.layer_names[event.hits.layer[hit]], ...position, ...maker], role);
  };
  const header = ["hit", "layer", "x", "y", "z", ...(DATA.has_truth ? ["particle"] : [])];
  return element("table", { id: "picked-hits" }, tableRow("th", header), ...hits.map(row));
}

function describe(event, { line, hits }) {
  const { noun } = DATA;
  const particle = event.particles.particle_id?.[line.particle];
  const count = (role) => hits.filter((own) => own.role === role).length;
  let [title, truth] = [`Particle ${particle}`, line.kind === "other" ? "It is not selected." : "It is selected."];
  if (line.track >= 0) {
    title = `${noun[0].toUpperCase()}${noun.slice(1)} ${trackId(event, line.track)}`;
    truth = particle === undefined ? "" : `Particle ${particle} made ${count("own")} of its ${line.hits.length} hits.`;
    if (count("foreign")) truth += " Red hits are not from that particle.";
    if (count("lacking")) truth += " Yellow hits are from that particle, and were left out.";
  } else {
    const isMade = new Set(hits.map(({ hit }) => hit));
    const holders = event.lines.filter((other) => other.track >= 0 && other.hits.some((hit) => isMade.has(hit)));
    if (holders.length) truth += ` Its hits are on these ${noun}s: ${holders.map((other) => trackId(event, other.track)).join(", ")}.`;
  }
  if (!["track", "particle", "other"].includes(line.kind)) title += `: ${line.kind}`;
  return [element("h2", {}, title), element("p", {}, truth), parameters(event, line), element("h2", {}, "Hits"), hitTable(event, hits)];
}
