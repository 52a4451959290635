// From millimetres to pixels. A camera flattens a point to (u, v), and looks at `centre` there.

/** Room around the detector, as a share of its size. */
const MARGIN = 0.16;
const ZOOM_LIMITS = [0.2, 1e5];

class Camera {
  /** The event lies within a cylinder of this radius and half-length about the z of `middle`, in mm. */
  constructor(radius, halfLength, middle) {
    Object.assign(this, { radius, halfLength, middle });
    this.reset();
  }

  reset() {
    this.zoom = 1;
    this.centre = [0, 0];
  }

  resize(width, height) {
    this.width = width;
    this.height = height;
  }

  /** Pixels in a millimetre. */
  get scale() {
    const [spanU, spanV] = this.spans();
    return (this.zoom * Math.min(this.width / spanU, this.height / spanV)) / (1 + MARGIN);
  }

  toPlane(x, y) {
    return [this.centre[0] + (x - this.width / 2) / this.scale, this.centre[1] - (y - this.height / 2) / this.scale];
  }

  pan(dx, dy) {
    this.centre = this.toPlane(this.width / 2 - dx, this.height / 2 - dy);
  }

  drag(dx, dy) {
    this.pan(dx, dy);
  }

  /** What is under the pointer stays there. */
  zoomAt(x, y, factor) {
    this.pan(this.width / 2 - x, this.height / 2 - y);
    this.zoom = Math.min(Math.max(this.zoom * factor, ZOOM_LIMITS[0]), ZOOM_LIMITS[1]);
    this.pan(x - this.width / 2, y - this.height / 2);
  }

  /** Projects every `stride`th point of a flat list of x, y, z into `pixels`, and returns how many. */
  project(points, pixels, stride = 1) {
    const { scale, left, top, isRadial } = this;
    const [[ux, uy, uz], [vx, vy, vz]] = this.rows;
    let count = 0;
    for (let at = 0; at < points.length; at += 3 * stride, count++) {
      const x = points[at], y = points[at + 1], z = points[at + 2];
      pixels[2 * count] = left + scale * (ux * x + uy * y + uz * z);
      pixels[2 * count + 1] = top - scale * (isRadial ? Math.sqrt(x * x + y * y) : vx * x + vy * y + vz * z);
    }
    return count;
  }

  get left() {
    return this.width / 2 - this.scale * this.centre[0];
  }

  get top() {
    return this.height / 2 + this.scale * this.centre[1];
  }

  place(point) {
    const pixels = [];
    this.project(point, pixels);
    return pixels;
  }
}

class XyCamera extends Camera {
  axes = ["x", "y"];
  rows = [[1, 0, 0], [0, 1, 0]];

  spans() {
    return [2 * this.radius, 2 * this.radius];
  }
}

class RzCamera extends Camera {
  axes = ["z", "r"];
  rows = [[0, 0, 1], [0, 1, 0]];
  isRadial = true;

  reset() {
    super.reset();
    this.centre = [this.middle, this.radius / 2];
  }

  spans() {
    return [2 * this.halfLength, 1.15 * this.radius];
  }
}

/** A parallel projection, turned about y and then about the screen's horizontal. */
class SpaceCamera extends Camera {
  static START = [0.75, 0.3];
  static RADIANS_PER_SCREEN = 4;

  reset() {
    super.reset();
    this.turnTo(...SpaceCamera.START);
    const reach = ([x, y, z]) => 2 * (this.radius * Math.hypot(x, y) + this.halfLength * Math.abs(z));
    this.startSpans = this.rows.map(reach);
    this.centre = this.rows.map((row) => row[2] * this.middle);
  }

  turnTo(yaw, pitch) {
    [this.yaw, this.pitch] = [yaw, Math.min(Math.max(pitch, -Math.PI / 2), Math.PI / 2)];
    const [sinYaw, cosYaw, sinPitch] = [Math.sin(yaw), Math.cos(yaw), Math.sin(this.pitch)];
    this.rows = [[cosYaw, 0, sinYaw], [sinPitch * sinYaw, Math.cos(this.pitch), -sinPitch * cosYaw]];
  }

  spans() {
    return this.startSpans;
  }

  drag(dx, dy) {
    const rate = SpaceCamera.RADIANS_PER_SCREEN / this.width;
    this.turnTo(this.yaw + rate * dx, this.pitch + rate * dy);
  }
}
