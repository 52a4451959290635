// Points and lines drawn straight into pixels. For a million of them that is far quicker than a canvas's paths, and
// unlike WebGL it needs no GPU.

const BACKGROUND = [10, 14, 20];

class Raster {
  constructor(width, height) {
    this.image = new ImageData(width, height);
    this.pixels = new Uint32Array(this.image.data.buffer);
    this.width = width;
    this.height = height;
  }

  clear() {
    this.setColour(BACKGROUND);
    this.pixels.fill(0xff000000 | this.redAndBlue | this.green);
  }

  setColour([red, green, blue]) {
    this.redAndBlue = red | (blue << 16);
    this.green = green << 8;
  }

  /** `weight` is from 0 to 256. Red and blue are far enough apart to be mixed in one product. */
  blend(at, weight) {
    const old = this.pixels[at];
    const redAndBlue = (Math.imul(old & 0xff00ff, 256 - weight) + Math.imul(this.redAndBlue, weight)) >>> 8;
    const green = (Math.imul(old & 0xff00, 256 - weight) + Math.imul(this.green, weight)) >>> 8;
    this.pixels[at] = 0xff000000 | (redAndBlue & 0xff00ff) | (green & 0xff00);
  }

  /** Squares at the first `count` pairs of x and y. */
  dots(points, count, size, opacity) {
    const { width, height } = this;
    const weight = Math.round(256 * opacity);
    for (let at = 0; at < 2 * count; at += 2) {
      const x = points[at] - 0.5 * (size - 1);
      const y = points[at + 1] - 0.5 * (size - 1);
      if (!(x >= 0 && y >= 0 && x < width - size && y < height - size)) continue;
      for (let row = 0, first = (y | 0) * width + (x | 0); row < size; row++, first += width) {
        for (let column = 0; column < size; column++) this.blend(first + column, weight);
      }
    }
  }

  /** A line through the first `count` pairs of x and y, a whole number of pixels thick. */
  line(points, count, thickness, opacity) {
    const { width, height } = this;
    for (let at = 2; at < 2 * count; at += 2) {
      const x0 = points[at - 2], y0 = points[at - 1], x1 = points[at], y1 = points[at + 1];
      if (Math.abs(x1 - x0) >= Math.abs(y1 - y0)) {
        this.sweep(x0, y0, x1, y1, width, height, 1, width, thickness, opacity);
      } else {
        this.sweep(y0, x0, y1, x1, height, width, width, 1, thickness, opacity);
      }
    }
  }

  /** Wu's smooth line, along the axis u in which it is longer. */
  sweep(u0, v0, u1, v1, sizeU, sizeV, strideU, strideV, thickness, opacity) {
    if ((v0 < 0 && v1 < 0) || (v0 > sizeV && v1 > sizeV)) return;
    const slope = (v1 - v0) / (u1 - u0);
    const weight = 256 * opacity;
    const last = Math.min(Math.round(Math.max(u0, u1)), sizeU);
    for (let u = Math.max(Math.round(Math.min(u0, u1)), 0); u < last; u++) {
      const v = v0 + slope * (u + 0.5 - u0) - 0.5 * thickness;
      if (!(v >= 0 && v < sizeV - thickness)) continue;
      const row = v | 0;
      let at = (u | 0) * strideU + row * strideV;
      this.blend(at, (weight * (1 - (v - row))) | 0);
      for (let inner = 1; inner < thickness; inner++) this.blend((at += strideV), weight | 0);
      this.blend(at + strideV, (weight * (v - row)) | 0);
    }
  }
}
