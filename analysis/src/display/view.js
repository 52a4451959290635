// One canvas: what it shows, and the pointer on it.

/** While the pointer moves a view, hits and lines are thinned until a frame takes about this long. */
const FRAME_BUDGET_MS = 25;
const SETTLE_MS = 150;
const HOVER_MS = 40;
const PICK_RADIUS_PX = 8;
/** A fake or missed line within this distance is picked before any of a crowd, since it is drawn on top of them. */
const PRECEDENCE_PX = 5;
const CLICK_SLACK_PX = 4;
const ZOOM_PER_WHEEL_PX = 0.002;
const WHEEL_LINE_PX = 33;
const TICK_SPACING_PX = 90;
const HIT_COLOUR = [205, 212, 222];
const LAYER_COLOUR = [105, 122, 145];
const FAINT = "#9aa7b8";
/** Up to this number of lines of one kind are drawn opaque. More would hide each other, and become translucent. */
const CLEAR_LINES = 250;
/** Above this density, hits become translucent. */
const CLEAR_HITS_PER_PIXEL = 0.02;

class View {
  /** `scene` is shared by the views, and says what is shown and what is picked. */
  constructor(section, camera, scene) {
    Object.assign(this, { section, camera, scene, fullFrameMs: 0, isMoving: false });
    section.append(document.getElementById("view").content.cloneNode(true));
    section.querySelector("b").textContent = section.dataset.title;
    this.canvas = section.querySelector("canvas");
    this.context = this.canvas.getContext("2d");
    const { unit, [section.id]: lines } = DATA.outline;
    this.outline = lines.map((line) => Float32Array.from(line.flat(), (value) => unit * value));
    this.listen();
    this.resize();
    new ResizeObserver(() => this.resize()).observe(section);
  }

  resize() {
    this.ratio = devicePixelRatio;
    const width = Math.round(this.section.clientWidth * this.ratio);
    const height = Math.round(this.section.clientHeight * this.ratio);
    if (!width || !height) return;
    Object.assign(this.canvas, { width, height });
    this.camera.resize(width, height);
    this.raster = new Raster(width, height);
    this.redraw();
  }

  listen() {
    const { canvas, camera, section } = this;
    let press = null;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      press = { x: event.offsetX, y: event.offsetY, isDrag: false };
    };
    canvas.onpointermove = (event) => {
      if (!press) return this.hover(event.offsetX, event.offsetY);
      const [dx, dy] = [event.offsetX - press.x, event.offsetY - press.y];
      if (!press.isDrag && Math.hypot(dx, dy) < CLICK_SLACK_PX) return;
      press = { x: event.offsetX, y: event.offsetY, isDrag: true };
      camera[event.shiftKey ? "pan" : "drag"](dx * this.ratio, dy * this.ratio);
      this.moved();
    };
    canvas.onpointerup = () => {
      if (press && !press.isDrag) this.scene.pick(this.lineAt(press.x * this.ratio, press.y * this.ratio));
      press = null;
    };
    canvas.onpointerleave = () => this.scene.showHover(null);
    canvas.onpointercancel = () => (press = null);
    canvas.onwheel = (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? WHEEL_LINE_PX : 1);
      camera.zoomAt(event.offsetX * this.ratio, event.offsetY * this.ratio, Math.exp(-ZOOM_PER_WHEEL_PX * pixels));
      this.moved();
    };
    section.querySelector(".reset").onclick = () => this.reset();
    section.querySelector(".save").onclick = () =>
      canvas.toBlob((blob) => save(`event-${section.id}.png`, "image/png", blob));
    section.querySelector(".enlarge").onclick = ({ target }) => {
      target.textContent = section.classList.toggle("enlarged") ? "Shrink" : "Enlarge";
    };
  }

  reset() {
    this.camera.reset();
    this.redraw();
  }

  /** Names the line under the pointer once that rests, since finding it in a large event takes a while. */
  hover(x, y) {
    clearTimeout(this.resting);
    this.resting = setTimeout(() => {
      const { left, top } = this.canvas.getBoundingClientRect();
      const line = this.canvas.matches(":hover") ? this.lineAt(x * this.ratio, y * this.ratio) : null;
      this.scene.showHover(line, left + x, top + y);
    }, HOVER_MS);
  }

  moved() {
    this.isMoving = true;
    clearTimeout(this.settling);
    this.settling = setTimeout(() => {
      this.isMoving = false;
      this.redraw();
    }, SETTLE_MS);
    this.redraw();
  }

  redraw() {
    this.request ??= requestAnimationFrame(() => {
      this.request = null;
      if (this.raster && this.section.clientWidth) this.draw();
    });
  }

  /** The shown line that is nearest to a pixel, if any is near. A rare kind goes before a more common one. */
  lineAt(x, y) {
    const { pixels } = this.scene;
    let [nearest, least] = [null, (PICK_RADIUS_PX * this.ratio) ** 2];
    const { counts } = this.scene;
    const commonest = Math.max(...this.scene.shownKinds.map((kind) => counts[kind]));
    let [nearestRare, leastRare] = [null, (PRECEDENCE_PX * this.ratio) ** 2];
    for (const line of this.scene.lines) {
      const isRare = counts[line.kind] < commonest && commonest > CLEAR_LINES / 10;
      const count = this.camera.project(line.path, pixels);
      for (let at = 2; at < 2 * count; at += 2) {
        const toX = x - pixels[at - 2], toY = y - pixels[at - 1];
        const alongX = pixels[at] - pixels[at - 2], alongY = pixels[at + 1] - pixels[at - 1];
        const share = Math.min(Math.max((toX * alongX + toY * alongY) / (alongX ** 2 + alongY ** 2), 0), 1);
        const distance = (toX - share * alongX) ** 2 + (toY - share * alongY) ** 2;
        if (distance <= least) [nearest, least] = [line, distance];
        if (isRare && distance <= leastRare) [nearestRare, leastRare] = [line, distance];
      }
    }
    return nearestRare ?? nearest;
  }

  draw() {
    const start = performance.now();
    const stride = this.isMoving ? Math.max(Math.round(this.fullFrameMs / FRAME_BUDGET_MS), 1) : 1;
    this.drawPixels(stride);
    if (stride === 1) this.fullFrameMs = performance.now() - start;
    const { context, scene } = this;
    context.putImageData(this.raster.image, 0, 0);
    context.font = `${11 * this.ratio}px Helvetica, Arial, sans-serif`;
    if (scene.hasLayers && this.camera.isRadial) this.drawLayerNames();
    if (scene.hasVertices) this.drawVertices();
    if (scene.picked) this.drawPicked(scene.picked);
    if (this.camera.axes) this.drawRulers();
    else this.drawTripod();
  }

  /** Crowds of lines lie under the layers and hits. Fakes and missed particles are mostly few, and lie on top. */
  drawPixels(stride) {
    const { raster, camera, scene } = this;
    const { pixels } = scene;
    const [thickness, fading] = [Math.max(Math.round(this.ratio), 1), scene.picked ? 0.35 : 1];
    const drawLines = (lines, step) => {
      for (let at = 0; at < lines.length; at += step) {
        const { kind, path } = lines[at];
        const opacity = Math.min(0.9, ((CLEAR_LINES * step * camera.zoom) / scene.counts[kind]) ** 0.7);
        raster.setColour(KINDS[kind].colour);
        raster.line(pixels, camera.project(path, pixels), thickness, opacity * fading);
      }
    };
    const isInCrowd = (line) => scene.counts[line.kind] > CLEAR_LINES;
    raster.clear();
    drawLines(scene.lines.filter(isInCrowd), stride);

    raster.setColour(LAYER_COLOUR);
    for (const line of scene.hasLayers ? this.outline : []) {
      raster.line(pixels, camera.project(line, pixels), thickness, 0.55);
    }
    const hits = camera.project(scene.hits, pixels, stride);
    const crowding = hits / ((raster.pixels.length / thickness ** 2) * CLEAR_HITS_PER_PIXEL * camera.zoom ** 2);
    raster.setColour(HIT_COLOUR);
    const dotSize = crowding > 0.7 ? 1 : crowding > 0.03 ? 2 : 3;
    const dotOpacity = Math.min(0.8, 1.6 * crowding ** -0.85);
    raster.dots(pixels, hits, thickness * dotSize, dotOpacity * fading);

    drawLines(scene.lines.filter((line) => !isInCrowd(line)), 1);
  }

  /** Strokes lines, each a list of pixels. */
  stroke(lines, colour, width = 1) {
    const { context } = this;
    context.beginPath();
    for (const line of lines) line.forEach(([x, y], at) => (at ? context.lineTo(x, y) : context.moveTo(x, y)));
    Object.assign(context, { strokeStyle: colour, lineWidth: width * this.ratio }).stroke();
  }

  /** Strokes a shape, given in CSS pixels around 0, at each of some points. */
  mark(points, shape, colour, width) {
    const around = ([x, y]) => shape.map((line) => line.map(([dx, dy]) => [x + dx * this.ratio, y + dy * this.ratio]));
    this.stroke(points.flatMap((point) => around(this.camera.place(point))), colour, width);
  }

  write(text, x, y, align) {
    const halo = { strokeStyle: `rgb(${BACKGROUND})`, lineWidth: 3 * this.ratio, lineJoin: "round" };
    Object.assign(this.context, halo, { fillStyle: FAINT, textAlign: align, textBaseline: "middle" });
    this.context.strokeText(text, x, y);
    this.context.fillText(text, x, y);
  }

  drawLayerNames() {
    const taken = [];
    DATA.outline.labels.forEach(([z, r], layer) => {
      const [x, y] = this.camera.place([0, r, z]);
      const half = 0.6 * this.context.measureText(DATA.layer_names[layer]).width;
      const overlaps = ([atX, atY, atHalf]) => Math.abs(x - atX) < half + atHalf && Math.abs(y - atY) < 12 * this.ratio;
      if (taken.some(overlaps)) return;
      taken.push([x, y, half]);
      this.write(DATA.layer_names[layer], x, y - 8 * this.ratio, "center");
    });
  }

  drawVertices() {
    const { vertices, collisions, secondary } = this.scene.event;
    const placeOf = (table, row) => (Number.isFinite(table.x?.[row]) ? [table.x[row], table.y[row]] : DATA.beam);
    const points = (table) => Array.from(table.z, (z, row) => [...placeOf(table, row), z]);
    this.mark(points(secondary), [[[-4, 3], [0, -4], [4, 3], [-4, 3]]], "#ffa657", 1.5);
    this.mark(points(collisions), [[[-3, -3], [3, 3]], [[-3, 3], [3, -3]]], "#7ee787", 1);
    this.mark(points(vertices), [[[-4, 0], [0, 4], [4, 0], [0, -4], [-4, 0]]], "#fff", 1);
  }

  drawPicked({ line, hits }) {
    const { pixels, event } = this.scene;
    const length = this.camera.project(line.path, pixels);
    const path = Array.from({ length }, (_, at) => [pixels[2 * at], pixels[2 * at + 1]]);
    this.stroke([path], `rgb(${KINDS[line.kind].colour})`, 2.5);
    const half = hits.length > 2 * MAX_KNOTS ? 1.2 : 3.5;
    const square = [[[-half, -half], [half, -half], [half, half], [-half, half], [-half, -half]]];
    for (const [role, colour] of Object.entries(ROLE_COLOURS)) {
      const points = hits.filter((entry) => entry.role === role).map(({ hit }) => positionOf(event, hit));
      this.mark(points, square, colour, 1.5);
    }
  }

  drawRulers() {
    const { camera, ratio } = this;
    const { width, height, scale, left, top } = camera;
    const least = (TICK_SPACING_PX * ratio) / scale;
    const decade = 10 ** Math.floor(Math.log10(least));
    const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= 0.6 * least);
    const ticks = (low, high) => {
      const first = Math.ceil(low / step);
      const length = Math.max(Math.floor(high / step) - first + 1, 0);
      return Array.from({ length }, (_, at) => (first + at) * step);
    };
    const label = (value) => String(Number(value.toPrecision(10)));
    const [lowU, highV] = camera.toPlane(40 * ratio, 30 * ratio);
    const [highU, lowV] = camera.toPlane(width - 70 * ratio, height - 24 * ratio);
    for (const u of ticks(lowU, highU)) {
      this.stroke([[[left + scale * u, height], [left + scale * u, height - 5 * ratio]]], FAINT);
      this.write(label(u), left + scale * u, height - 12 * ratio, "center");
    }
    for (const v of ticks(camera.isRadial ? Math.max(lowV, 0) : lowV, highV)) {
      this.stroke([[[0, top - scale * v], [5 * ratio, top - scale * v]]], FAINT);
      this.write(label(v), 8 * ratio, top - scale * v, "left");
    }
    this.write(`${camera.axes[0]} [mm]`, width - 8 * ratio, height - 12 * ratio, "right");
    this.write(`${camera.axes[1]} [mm]`, 8 * ratio, 14 * ratio, "left");
  }

  drawTripod() {
    const { camera, ratio } = this;
    const tip = (axis, length) => [
      (40 + length * camera.rows[0][axis]) * ratio,
      camera.height - (40 + length * camera.rows[1][axis]) * ratio,
    ];
    ["x", "y", "z"].forEach((name, axis) => {
      this.stroke([[tip(axis, 0), tip(axis, 24)]], FAINT);
      this.write(name, ...tip(axis, 32), "center");
    });
  }
}
