// The panel that describes the picked line. All of it is set as text, never as markup.

/** A hit is correct, or on the track but from another particle, or from the particle but not on the track. */
const ROLE_COLOURS = { correct: "#fff", foreign: "#ff7b72", lacking: "#ffd33d" };
/** TrackML's and ACTS's particle ids have up to 19 digits, for which a table has no room. */
const ID_DIGITS_SHOWN = 10;
const HELP =
  "Click a line to see its hits and its true particle. Scroll to zoom, and drag to move. " +
  "In the 3D view a drag turns the event, and a drag with Shift moves it.";

const SELECTED = "It counts towards the efficiency.";
const NOT_SELECTED = "It fails the selection, and does not count towards the efficiency.";

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** What a track does not measure is not a number, and is left out. */
const rounded = (value) => (Number.isNaN(value) ? "" : String(Number(value.toPrecision(4))));
const tableRow = (tag, cells, className = "") =>
  element("tr", { className }, ...cells.map((cell) => element(tag, {}, cell)));
const trackId = (event, track) => event.tracks.id?.[track] ?? track;

/** A line in a few words, for a list or under the pointer. */
function nameOf(event, { kind, track, particle, pt, hits }) {
  const what = track >= 0 ? `${DATA.noun} ${trackId(event, track)}` : `particle ${event.particles.particle_id[particle]}`;
  const verdict = ["track", "particle", "other"].includes(kind) ? "" : `${kind} `;
  return `${verdict}${what}: ${Number.isFinite(pt) ? `pT ${pt.toPrecision(3)} GeV, ` : ""}${hits.length} hits`;
}

/** The hits of a line and of its particle, each with its role. */
function rolesOf(event, line) {
  const made = line.particle < 0 ? [] : Array.from(hitsOf(event.particles, line.particle));
  const [isMade, isOnLine] = [new Set(made), new Set(line.hits)];
  const onLine = line.hits.map((hit) => ({ hit, role: !DATA.has_truth || isMade.has(hit) ? "correct" : "foreign" }));
  const role = line.track < 0 ? "correct" : "lacking";
  return onLine.concat(made.filter((hit) => !isOnLine.has(hit)).map((hit) => ({ hit, role })));
}

/** The ids of the particles that made each of some hits. */
function makersOf({ particles }, hits) {
  const makers = new Map(hits.map(({ hit }) => [hit, []]));
  particles.particle_id?.forEach((id, index) => hitsOf(particles, index).forEach((hit) => makers.get(hit)?.push(id)));
  return makers;
}

const V0_NAMES = { 22: "conversion", 310: "K0S", 3122: "Λ", "-3122": "anti-Λ" };

function secondaryOf({ secondary, members }, track) {
  const vertex = members.vertex_id?.[members.track_id.indexOf(track)];
  if (vertex === undefined) return "";
  return `${vertex}: ${V0_NAMES[secondary.pdg[vertex]] ?? "inclusive"}, ${rounded(secondary.mass[vertex])} GeV`;
}

/** A track's slopes are those at its first hit, and a particle's those where it began. */
function slopeRows({ tracks, particles }, track, particle) {
  const [pt, eta, phi] = [particles.pt, particles.eta, particles.phi].map((column) => column?.[particle] ?? NaN);
  const [tx, ty, qop] = [tracks.tx, tracks.ty, tracks.qop0].map((column) => column?.[track] ?? NaN);
  return [
    ["p [GeV]", rounded(1 / Math.abs(qop || NaN)), rounded(pt * Math.cosh(eta))],
    ["tx", rounded(tx), rounded(Math.cos(phi) / Math.sinh(eta))],
    ["ty", rounded(ty), rounded(Math.sin(phi) / Math.sinh(eta))],
  ];
}

function parameters(event, { track, particle, pt }) {
  const { tracks, particles, vertices } = event;
  const fitted = (column) => (track >= 0 && tracks[column] ? rounded(tracks[column][track]) : "");
  const trueValue = (column) => (particle >= 0 ? rounded(particles[column][particle]) : "");
  const radius = particle < 0 ? "" : rounded(across([particles.vx[particle], particles.vy[particle]], DATA.beam));
  const vertex = tracks.vertex_id?.[track];
  const rows = [
    ...(DATA.is_planar ? slopeRows(event, track, particle) : []),
    ["pT [GeV]", track >= 0 && !tracks.pt && !DATA.is_planar ? `≈ ${rounded(pt)}` : fitted("pt"), trueValue("pt")],
    ["η", fitted("eta"), trueValue("eta")],
    ["φ [rad]", fitted("phi"), trueValue("phi")],
    ["charge", tracks.charge?.[track] ? fitted("charge") : "", trueValue("charge")],
    ["d0 [mm]", fitted("d0"), ""],
    ["z0, true z [mm]", fitted("z0"), trueValue("vz")],
    ["production radius [mm]", "", radius],
    ["χ² / ndof", tracks.ndof?.[track] ? `${fitted("chi2")} / ${tracks.ndof[track]}` : "", ""],
    ["vertex, collision", vertex >= 0 ? vertex : "", particles.vertex_id?.[particle] ?? ""],
    ["t0 [ns]", fitted("t0") && `${fitted("t0")} ± ${Math.sqrt(tracks.var_t0[track]).toPrecision(2)}`, ""],
    ["its vertex's t [ns]", Number.isFinite(vertices.t?.[vertex]) ? rounded(vertices.t[vertex]) : "", ""],
    ["secondary vertex", secondaryOf(event, track), ""],
    ["origin", "", particle < 0 ? "" : particles.origin[particle] ? "secondary" : "prompt"],
    ["layers", "", trueValue("n_layers")],
  ];
  const filled = rows.filter(([, reconstructed, truth]) => reconstructed !== "" || truth !== "");
  const header = ["", track < 0 ? "" : DATA.noun, particle < 0 ? "" : "particle"];
  const body = filled.map((cells) => tableRow("td", cells));
  return element("table", { id: "parameters" }, tableRow("th", header), ...body);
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
  const header = ["hit", "layer", "x [mm]", "y [mm]", "z [mm]", ...(DATA.has_truth ? ["particle"] : [])];
  return element("table", { id: "picked-hits" }, tableRow("th", header), ...hits.map(row));
}

function describe(event, { line, hits }) {
  const { noun } = DATA;
  const particle = event.particles.particle_id?.[line.particle];
  const count = (role) => hits.filter((hit) => hit.role === role).length;
  let [title, truth] = [`Particle ${particle}`, line.kind === "other" ? NOT_SELECTED : SELECTED];
  if (line.track >= 0) {
    title = `${noun[0].toUpperCase()}${noun.slice(1)} ${trackId(event, line.track)}`;
    const share = `${count("correct")} of its ${line.hits.length} hits`;
    truth = particle === undefined ? "" : `Particle ${particle} made ${share}.`;
    if (count("foreign")) truth += " Red hits are not from that particle.";
    if (count("lacking")) truth += " Yellow hits are from that particle, and were left out.";
  } else {
    const isMade = new Set(hits.map(({ hit }) => hit));
    const holders = event.lines.filter((other) => other.track >= 0 && other.hits.some((hit) => isMade.has(hit)));
    const ids = holders.map((other) => trackId(event, other.track));
    if (ids.length) truth += ` Its hits are on these ${noun}s: ${ids.join(", ")}.`;
  }
  if (!["track", "particle", "other"].includes(line.kind)) title += `: ${line.kind}`;
  const heading = [element("h2", {}, title), element("p", {}, truth)];
  return [...heading, parameters(event, line), element("h2", {}, "Hits"), hitTable(event, hits)];
}
