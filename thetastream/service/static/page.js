// One model's page: it follows the results, and keeps every panel up to date.

import { follow, get, pause } from "./api.js";
import { drawError } from "./charts/error.js";
import { byId } from "./dom.js";
import { showBlank } from "./panels/blank.js";
import { Descent } from "./panels/descent.js";
import { showFacts } from "./panels/facts.js";
import { offerPrediction } from "./panels/predict.js";
import { offerTraining, showRuns } from "./panels/runs.js";
import { Tracks } from "./tracks.js";

const REFRESH_SECONDS = 0.4;

export class ModelPage {
  #tracks = new Tracks();
  #closing = new AbortController();
  #descent;
  #overview;
  #snapshot;
  #isStale = true;
  #frame;

  constructor(name) {
    const { signal } = this.#closing;
    const redraw = () => this.#drawSoon();
    this.name = name;
    this.#descent = new Descent(name, this.#tracks, redraw);
    showBlank(`Loading ${name}…`, "");
    offerTraining(name, (request) => this.#descent.playWhenDone(request));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw, { signal });
    follow(name, signal, (result) => {
      this.#tracks.add(result);
      this.#isStale ||= result.kind !== "progress";
      redraw();
    });
    this.#keepFresh(signal);
  }

  close() {
    this.#closing.abort();
    this.#descent.close();
  }

  /** Whether the model was deleted and then made under the same name. */
  wasMadeAgain(overview) {
    return overview.version > 0 && overview.version < this.#overview.version;
  }

  showOverview(overview) {
    this.#overview = overview;
    this.#drawSoon();
  }

  // A run's results carry the run's θ, so the served one is asked for.
  async #keepFresh(signal) {
    for (; !signal.aborted; await pause(REFRESH_SECONDS)) {
      if (!this.#isStale) continue;
      this.#isStale = false;
      try {
        this.#snapshot = await get(`models/${this.name}`);
        this.#drawSoon();
      } catch {
        this.#isStale = true; // the overview gives the reason
      }
    }
  }

  #drawSoon() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.#closing.signal.aborted || this.#draw());
  }

  #draw() {
    const [snapshot, overview, tracks] = [this.#snapshot, this.#overview, this.#tracks];
    if (!snapshot) {
      if (overview.health === "held up") showBlank(`${this.name} is held up`, overview.message);
      if (overview.health === "waiting for a worker") {
        showBlank(`${this.name} is waiting for a worker`, "Start one with: thetastream worker");
      }
      return;
    }
    byId("blank").hidden = true;
    byId("model").hidden = false;
    byId("model").classList.toggle("unlearned", !snapshot.rows);
    showFacts(snapshot, overview);
    if (!snapshot.rows) return;
    showRuns(tracks, () => this.#drawSoon());
    offerPrediction(snapshot);
    drawError(tracks.updates, snapshot);
    this.#descent.draw(snapshot);
  }
}
