// Something from the server, asked for again when out of date, one request at a time.

import { pause } from "./api.js";

const SECONDS_BETWEEN_FETCHES = 0.5;

export class Fetched {
  problem = null;
  #value;
  #subject;
  #asked;
  #isBusy = false;
  #redraw;

  constructor(redraw) {
    this.#redraw = redraw;
  }

  /** An answer about this subject, though perhaps for earlier details; or null. */
  latest(subject, details, ask) {
    const [about, question] = [JSON.stringify(subject), JSON.stringify([subject, details])];
    if (question !== this.#asked && !this.#isBusy) this.#fetch(about, question, ask);
    return about === this.#subject ? this.#value : null;
  }

  async #fetch(subject, question, ask) {
    [this.#isBusy, this.#asked] = [true, question];
    try {
      [this.#value, this.#subject, this.problem] = [await ask(), subject, null];
    } catch (error) {
      this.problem = error.message;
      if (error.status !== 422) this.#asked = null;
    }
    this.#redraw();
    await pause(SECONDS_BETWEEN_FETCHES);
    this.#isBusy = false;
    this.#redraw();
  }
}
