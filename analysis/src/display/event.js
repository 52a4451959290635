// The event's columns, and the lines that stand for its tracks and particles.

/** The colours differ in brightness too, for the colour-blind. Later kinds are drawn on top. */
const KINDS = {
  other: { label: "other particles, not found", colour: [140, 150, 165], isShown: false },
  particle: { label: "selected particles", colour: [126, 231, 135], isShown: true },
  track: { label: `${DATA.noun}s`, colour: [70, 165, 255], isShown: true },
  matched: { label: `matched ${DATA.noun}s`, colour: [70, 165, 255], isShown: true },
  duplicate: { label: `duplicate ${DATA.noun}s`, colour: [200, 150, 255], isShown: true },
  fake: { label: `fake ${DATA.noun}s`, colour: [255, 80, 70], isShown: true },
  missed: { label: "missed particles", colour: [255, 215, 50], isShown: true },
};
/** A line is drawn through about this number of its hits at most. */
const MAX_KNOTS = 14;
const RADIANS_PER_PIECE = 0.06;
/** A track is drawn from the beam only if its helix from there meets its first hit in z, within this tolerance. */
const JOIN_TOLERANCE_MM = 30;
/** The tolerance grows by this fraction of the distance in z to the first hit. */
const JOIN_TOLERANCE_FRACTION = 0.1;
/** A track is drawn from the beam only if |d0| is below this fraction of the transverse distance to its first hit. */
const JOIN_D0_FRACTION = 0.1;

async function unpack({ kind, bytes }) {
  const text = atob(bytes);
  const packed = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) packed[at] = text.charCodeAt(at);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new globalThis[kind](await new Response(stream).arrayBuffer());
}

/** Tables of typed columns, with `lines` in drawing order. */
async function loadEvent() {
  const event = { hits: {}, tracks: {}, particles: {}, vertices: { z: [] }, collisions: { z: [] } };
  Object.assign(event, { secondary: { z: [] }, members: { track_id: [] } });
  for (const [name, array] of Object.entries(DATA.arrays)) {
    const [table, column] = name.split(".");
    event[table][column] = await unpack(array);
  }
  const count = (table) => (table.hits_starts?.length ?? 1) - 1;
  const lines = Array.from({ length: count(event.tracks) }, (_, index) => trackLine(event, index));
  for (let index = 0; index < count(event.particles); index++) {
    const { track, is_selected, first_leg } = event.particles;
    if (track[index] < 0 && (is_selected[index] || first_leg[index] > 0)) lines.push(particleLine(event, index));
  }
  const order = Object.keys(KINDS);
  event.lines = lines.sort((a, b) => order.indexOf(a.kind) - order.indexOf(b.kind));
  return event;
}

const hitsOf = (table, index) => table.hits.subarray(table.hits_starts[index], table.hits_starts[index + 1]);
const positionOf = (event, hit) => event.hits.position.subarray(3 * hit, 3 * hit + 3);
/** The distance of two points in the transverse plane. */
const across = (a, b) => Math.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2);

/** Sorts hits by their distance from a start. For up to half a turn, that is the order in which they were made. */
function outwards(event, hits, [x, y]) {
  const { position } = event.hits;
  const distance = (hit) => (position[3 * hit] - x) ** 2 + (position[3 * hit + 1] - y) ** 2;
  return Array.from(hits).sort((a, b) => distance(a) - distance(b));
}

function knotsOf(event, hits) {
  const stride = Math.ceil(hits.length / MAX_KNOTS);
  return hits.filter((_, at) => at % stride === 0 || at === hits.length - 1).map((hit) => positionOf(event, hit));
}

/** The curvature of the circle through three points, in 1/mm. Clockwise is positive. */
function curvatureThrough(a, b, c) {
  const cross = (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
  return (-2 * cross) / (across(a, b) * across(b, c) * across(a, c)) || 0;
}

/** The angle that an arc over a chord turns through. */
const turnOver = (chord, curvature) => 2 * Math.asin(Math.max(-1, Math.min(1, 0.5 * chord * curvature)));

/** x, y, z of arcs from knot to knot. They meet the hits whatever the field and the material did. */
function pathThrough(knots, curvature) {
  const path = knots.length ? [...knots[0]] : [];
  for (let at = 1; at < knots.length; at++) {
    const [from, to] = [knots[at - 1], knots[at]];
    const chord = across(from, to);
    const turn = turnOver(chord, curvature);
    const pieces = Math.ceil(Math.abs(turn) / RADIANS_PER_PIECE);
    const heading = Math.atan2(to[1] - from[1], to[0] - from[0]);
    for (let piece = 1; piece < pieces; piece++) {
      const share = piece / pieces;
      const length = (chord * Math.sin(0.5 * share * turn)) / Math.sin(0.5 * turn);
      const angle = heading + 0.5 * (1 - share) * turn;
      const z = from[2] + share * (to[2] - from[2]);
      path.push(from[0] + length * Math.cos(angle), from[1] + length * Math.sin(angle), z);
    }
    path.push(to[0], to[1], to[2]);
  }
  return Float32Array.from(path);
}

/** The closest approach to the beam, unless the track is from elsewhere, or a later leg of a looper. */
function perigeeOf(tracks, index, firstHit, curvature) {
  const [d0, phi, z0] = [tracks.d0[index], tracks.phi[index], tracks.z0[index]];
  const perigee = [DATA.beam[0] + d0 * Math.sin(phi), DATA.beam[1] - d0 * Math.cos(phi), z0];
  const chord = across(perigee, firstHit);
  const rise = (turnOver(chord, curvature) / curvature || chord) * Math.sinh(tracks.eta[index]);
  const meetsHit = Math.abs(z0 + rise - firstHit[2]) < JOIN_TOLERANCE_MM + JOIN_TOLERANCE_FRACTION * Math.abs(rise);
  return meetsHit && Math.abs(d0) < JOIN_D0_FRACTION * chord ? [perigee] : [];
}

/** Sorts hits by their distance in space from a start, which suits tracks that bend little. */
function onwards(event, hits, start) {
  const distance = (hit) => positionOf(event, hit).reduce((sum, value, axis) => sum + (value - start[axis]) ** 2, 0);
  return Array.from(hits).sort((a, b) => distance(a) - distance(b));
}

/** Adds the point in the middle of a dipole at which a track seems to turn. */
function withKink(knots) {
  const behind = DATA.dipole ? knots.findIndex((knot) => knot[2] > DATA.dipole[1]) : -1;
  if (behind < 2 || knots[behind - 1][2] > DATA.dipole[0]) return knots;
  const [from, to] = [knots[0], knots[behind - 1]];
  const share = (0.5 * (DATA.dipole[0] + DATA.dipole[1]) - from[2]) / (to[2] - from[2]);
  const kink = Array.from(from, (value, axis) => value + share * (to[axis] - value));
  return Number.isFinite(share) ? knots.toSpliced(behind, 0, kink) : knots;
}

function trackLine(event, index) {
  const { tracks } = event;
  // The hits of a track through planes are listed in the order of its flight.
  const hits = DATA.is_planar ? Array.from(hitsOf(tracks, index)) : outwards(event, hitsOf(tracks, index), DATA.beam);
  let knots = withKink(knotsOf(event, hits));
  let pt = tracks.pt?.[index];
  let curvature = 0;
  if (DATA.is_planar) {
    if (tracks.d0 && knots.length && !DATA.is_parallel) knots = [...perigeeOf(tracks, index, knots[0], 0), ...knots];
  } else if (tracks.pt && knots.length) {
    curvature = (tracks.charge[index] * DATA.bending) / pt || 0;
    knots = [...perigeeOf(tracks, index, knots[0], curvature), ...knots];
  } else if (knots.length) {
    curvature = curvatureThrough(knots[0], knots[knots.length >> 1], knots.at(-1));
  }
  pt ??= Math.abs(DATA.bending / curvature) || Infinity;
  let kind = "track";
  if (DATA.has_truth) kind = tracks.is_duplicate[index] ? "duplicate" : "matched";
  if (DATA.has_truth && tracks.particle[index] < 0) kind = "fake";
  return { kind, pt, hits, path: pathThrough(knots, curvature), track: index, particle: tracks.leading?.[index] ?? -1 };
}

function particleLine(event, index) {
  const { particles } = event;
  const start = [particles.vx[index], particles.vy[index], particles.vz[index]];
  const firstLeg = hitsOf(particles, index).subarray(0, particles.first_leg[index]);
  const hits = (DATA.is_planar ? onwards : outwards)(event, firstLeg, start);
  const pt = particles.pt[index];
  const knots = withKink([start, ...knotsOf(event, hits)]);
  const path = pathThrough(knots, (particles.charge[index] * DATA.bending) / pt || 0);
  const kind = !particles.is_selected[index] ? "other" : DATA.has_reconstruction ? "missed" : "particle";
  return { kind, pt, hits, path, track: -1, particle: index };
}
