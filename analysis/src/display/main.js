// The controls, and the selection of lines and hits that they make.

const byId = (id) => document.getElementById(id);

class Scene {
  constructor(event) {
    this.event = event;
    const longest = event.lines.reduce((most, line) => Math.max(most, line.path.length), event.hits.position.length);
    /** Scratch room for the pixels of any list of points, the outline's too. */
    this.pixels = new Float32Array(Math.max(longest, 4096));
    this.addKinds();
    const size = this.size();
    const cameras = { xy: new XyCamera(...size), space: new SpaceCamera(...size), rz: new RzCamera(...size) };
    this.views = Object.entries(cameras).map(([id, camera]) => new View(byId(id), camera, this));
    this.addFaults();
    this.listen();
    this.filter();
    this.pick(null);
  }

  /** The detector's radius, half its length, and the z of its middle. The origin counts as a part of it. */
  size() {
    const points = DATA.outline.rz.flat();
    const reach = (axis, sign) => DATA.outline.unit * points.reduce((most, at) => Math.max(most, sign * at[axis]), 1);
    const [behind, ahead] = [reach(2, -1), reach(2, 1)];
    return [reach(1, 1), 0.5 * (ahead + behind), 0.5 * (ahead - behind)];
  }

  /** A check box for each kind of line that this event could have. */
  addKinds() {
    const kinds = [];
    if (DATA.has_reconstruction && DATA.has_truth) kinds.push("matched", "duplicate", "fake", "missed");
    else if (DATA.has_reconstruction) kinds.push("track");
    if (DATA.has_truth) kinds.push(...(DATA.has_reconstruction ? [] : ["particle"]), "other");
    for (const kind of kinds) {
      const { label, colour, isShown } = KINDS[kind];
      const box = element("input", { type: "checkbox", id: `show-${kind}`, defaultChecked: isShown });
      const key = element("i", { style: `background: rgb(${colour})` });
      const text = kind === "other" && !DATA.has_reconstruction ? "other particles" : label;
      byId("kinds").append(element("label", {}, box, key, text, element("output", { id: `count-${kind}` })));
    }
    this.kinds = kinds;
    const findable = [...(DATA.has_reconstruction ? [DATA.noun] : []), ...(DATA.has_truth ? ["particle"] : [])];
    byId("find-kind").append(...findable.map((name) => element("option", {}, name)));
    byId("pt-slider").parentElement.hidden = DATA.is_parallel;
    byId("find").hidden = !findable.length;
    byId("collisions-key").hidden = !this.event.collisions.z.length;
  }

  /** A list of the fakes and one of the missed particles, from the highest pT down. */
  addFaults() {
    for (const kind of ["fake", "missed"].filter((kind) => this.kinds.includes(kind))) {
      const lines = this.event.lines.filter((line) => line.kind === kind).sort((a, b) => (b.pt || 0) - (a.pt || 0));
      const item = (line) => element("button", { onclick: () => this.pick(line) }, nameOf(this.event, line));
      const summary = element("summary", {}, `List the ${lines.length} ${KINDS[kind].label}`);
      const list = element("details", { id: `list-${kind}` }, summary, element("div", {}, ...lines.map(item)));
      if (lines.length) byId("faults").append(list);
    }
  }

  showHover(line, x, y) {
    const label = byId("hover");
    label.hidden = !line;
    if (!line) return;
    label.textContent = nameOf(this.event, line);
    Object.assign(label.style, { left: `${Math.min(x + 12, innerWidth - label.offsetWidth)}px`, top: `${y - 26}px` });
  }

  /** Brings the controls, the views and the pick back to how the page began. */
  reset() {
    for (const input of document.querySelectorAll("aside input")) {
      input.value = input.defaultValue;
      input.checked = input.defaultChecked;
    }
    byId("hits").selectedIndex = 0;
    document.querySelectorAll(".enlarged .enlarge").forEach((button) => button.click());
    this.views.forEach((view) => view.reset());
    this.filter();
    this.pick(null);
  }

  listen() {
    byId("reset-all").onclick = () => this.reset();
    const slider = byId("pt-slider");
    const minPt = byId("min-pt");
    slider.oninput = () => (minPt.value = slider.value === slider.min ? 0 : (10 ** slider.value).toPrecision(2));
    minPt.oninput = () => (slider.value = minPt.value > 0 ? Math.log10(minPt.value) : slider.min);
    document.querySelector("aside").oninput = ({ target }) => void (target.form || this.filter());
    byId("find").onsubmit = (event) => {
      event.preventDefault();
      this.find(byId("find-kind").value, byId("find-id").value.trim());
    };
    document.onkeydown = ({ key }) => void (key === "Escape" && this.pick(null));
  }

  filter() {
    const { event } = this;
    const [least, most] = [byId("min-pt").valueAsNumber, byId("max-pt").valueAsNumber];
    // An empty field is NaN, and excludes nothing.
    const inRange = event.lines.filter(({ pt }) => !(pt < least || pt > most));
    this.counts = {};
    for (const kind of this.kinds) {
      this.counts[kind] = inRange.filter((line) => line.kind === kind).length;
      byId(`count-${kind}`).value = this.counts[kind];
    }
    const shown = new Set(this.kinds.filter((kind) => byId(`show-${kind}`).checked));
    this.shownKinds = [...shown];
    this.lines = inRange.filter((line) => shown.has(line.kind));
    const hitChoice = byId("hits").value;
    this.hits = hitChoice === "all" ? event.hits.position : this.hitsOfLines(hitChoice === "shown" ? this.lines : []);
    this.hasLayers = byId("layers").checked;
    this.hasVertices = byId("vertices").checked;
    this.views.forEach((view) => view.moved());
  }

  hitsOfLines(lines) {
    const { position } = this.event.hits;
    const points = new Float32Array(3 * lines.reduce((count, line) => count + line.hits.length, 0));
    let at = 0;
    for (const line of lines) {
      for (const hit of line.hits) for (let axis = 0; axis < 3; axis++) points[at++] = position[3 * hit + axis];
    }
    return points;
  }

  /** Picks a line by its id. For a particle that was found, that is the line of the track which found it. */
  find(what, id) {
    const { event } = this;
    let isWanted = (line) => line.track >= 0 && String(trackId(event, line.track)) === id;
    if (what === "particle") {
      const index = event.particles.particle_id.findIndex((other) => String(other) === id);
      isWanted = (line) => index >= 0 && line.particle === index && line.track === event.particles.track[index];
    }
    this.pick(event.lines.find(isWanted), `This event has no ${what} ${id} with hits.`);
  }

  pick(line, otherwise = HELP) {
    this.picked = line && { line, hits: rolesOf(this.event, line) };
    byId("details").replaceChildren(...(line ? describe(this.event, this.picked) : [element("p", {}, otherwise)]));
    this.views.forEach((view) => view.redraw());
  }
}

byId("title").textContent = DATA.title;
const sceneReady = loadEvent().then((event) => {
  const criteria = DATA.has_truth ? DATA.criteria : "The input has no truth, so nothing is marked as fake or missed.";
  byId("secondary-key").hidden = event.secondary.z.length === 0;
  const count = event.vertices.z.length;
  const hasVertices = DATA.has_reconstruction && DATA.noun !== "seed";
  const vertices = hasVertices ? ` and ${count} ${count === 1 ? "vertex" : "vertices"}` : "";
  byId("summary").textContent = `The event has ${event.hits.id.length} hits${vertices}. ${criteria}`;
  return new Scene(event);
});
