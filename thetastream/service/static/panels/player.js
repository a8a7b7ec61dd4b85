// The scrubber and its button: a place along a track, which can move by itself.

import { byId } from "../dom.js";

const SECONDS_A_STEP = 0.5;
const LONGEST_SECONDS = 6;

export class Player {
  #place = Infinity; // an index into the track's steps; past the end, it follows the latest
  #steps = [];
  #frame = null;
  #redraw;

  constructor(redraw) {
    this.#redraw = redraw;
    byId("play").onclick = () => (this.#frame ? this.moveTo(this.#place) : this.play());
    byId("scrubber").oninput = ({ target }) => this.moveTo(target.valueAsNumber);
  }

  get #last() {
    return Math.max(this.#steps.length - 1, 0);
  }

  /** Show the controls for these steps, and return the step that is reached. */
  show(steps) {
    this.#steps = steps;
    const [place, disabled] = [Math.min(this.#place, this.#last), !this.#last];
    const label = this.#frame ? "Pause" : place < this.#last ? "Play" : "Replay";
    Object.assign(byId("scrubber"), { max: this.#last || 1, value: disabled ? 1 : place, disabled });
    if (byId("play").textContent !== label) byId("play").textContent = label;
    byId("play").disabled = disabled;
    if (place === this.#last) return Infinity;
    const before = Math.floor(place);
    return steps[before] + (place - before) * (steps[before + 1] - steps[before]);
  }

  moveTo(place) {
    cancelAnimationFrame(this.#frame);
    this.#frame = null;
    this.#place = place < this.#last ? place : Infinity;
    this.#redraw();
  }

  play() {
    const last = this.#last;
    const milliseconds = 1000 * Math.min(last * SECONDS_A_STEP, LONGEST_SECONDS);
    // Most of a descent is over in its first steps, so they are given most of the time.
    const shareDone = this.#place < last ? Math.log1p(this.#place) / Math.log1p(last) : 0;
    const start = performance.now() - shareDone * milliseconds;
    const advance = () => {
      const share = (performance.now() - start) / milliseconds;
      if (!(share < 1)) return this.moveTo(Infinity);
      this.#place = Math.expm1(share * Math.log1p(last));
      this.#redraw();
      this.#frame = requestAnimationFrame(advance);
    };
    cancelAnimationFrame(this.#frame);
    advance();
  }
}
