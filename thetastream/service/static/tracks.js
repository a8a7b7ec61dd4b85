// The ways that θ has gone: one track for each run, and one for learning as rows arrive.

import { number } from "./format.js";

const UPDATES_KEPT = 400;
const RUNS_KEPT = 12;
const RUNS_OVERLAID = 4;
const RUN_COLOURS = 6;

let liveTracks = 0;

export class Tracks {
  live = { id: `live-${++liveTracks}`, label: "As rows arrive", colour: "accent", unit: "row" };
  runs = [];
  updates = [];
  selected = this.live;
  #features = null;
  #runsSeen = 0;

  constructor() {
    this.#retrace();
  }

  /** The tracks to draw together, with the selected one last, and so on top. */
  get visible() {
    const { selected, live, runs } = this;
    const others = selected === live ? [] : runs.filter((run) => run.shown && run !== selected);
    return [...others, selected];
  }

  /** Forget what was found for other columns, since its θ would mean something else. */
  keepOnly({ features, theta }) {
    const key = JSON.stringify([features, Object.keys(theta)]);
    if (key === this.#features) return;
    this.#features = key;
    [this.runs, this.updates, this.selected] = [[], [], this.live];
    this.#retrace();
  }

  add(result) {
    this.keepOnly(result);
    if (result.command === "train") this.#addToRun(result);
    else if (result.kind === "update" || result.command === "reset") this.#addUpdate(result);
  }

  #addUpdate({ rows, J_min, metrics, learning, ...served }) {
    const { theta, J } = learning ?? served;
    const earlier = this.updates.filter((update) => update.rows < rows).slice(1 - UPDATES_KEPT);
    this.updates = rows ? [...earlier, { rows, theta, J, J_min, metrics }] : [];
    this.#retrace();
  }

  #retrace() {
    const { updates } = this;
    Object.assign(this.live, {
      steps: updates.map((update) => update.rows),
      path: (target) => updates.map((update) => update.theta[target]),
      losses: updates.map((update) => [update.rows, update.J]),
      least: updates.map((update) => [update.rows, update.J_min]),
    });
  }

  #addToRun(result) {
    const run = this.runs.find(({ id }) => id === result.request) ?? this.#start(result.request);
    const { method, alpha, path, path_iterations, history, history_iterations } = result;
    const rate = method === "exact" ? "" : `, α ${alpha === "auto" ? alpha : number(alpha)}`;
    Object.assign(run, {
      status: result.kind === "reply" ? result.status : "running",
      message: result.message ?? result.diagnosis ?? "",
      applied: result.applied,
    });
    if (!path) return;
    Object.assign(run, {
      label: `${run.number}. ${method}${rate}`,
      steps: path_iterations,
      path: (target) => path[target],
      losses: history.map((J, i) => [history_iterations[i], J]),
      J_min: result.J_min,
      settings: result.settings,
    });
  }

  #start(id) {
    const colour = `run-${this.#runsSeen++ % RUN_COLOURS}`;
    const run = { id, colour, number: this.#runsSeen, unit: "iteration", shown: true };
    Object.assign(run, { label: `${run.number}. run`, steps: [], losses: [], path: () => [] });
    this.runs = [...this.runs.slice(1 - RUNS_KEPT), run];
    for (const old of this.runs.filter(({ shown }) => shown).slice(0, -RUNS_OVERLAID)) {
      old.shown = false;
    }
    return (this.selected = run);
  }
}

/** The path up to a step. Between two recorded steps, θ is put on the line that joins them. */
export function pathUntil(track, target, step) {
  const [path, steps] = [track.path(target), track.steps];
  const next = steps.findIndex((each) => each > step);
  if (next <= 0) return next ? path : path.slice(0, 1);
  const share = (step - steps[next - 1]) / (steps[next] - steps[next - 1]);
  const between = path[next - 1].map((value, j) => value + share * (path[next][j] - value));
  return [...path.slice(0, next), between];
}

/** The track's J at its last recorded step that is not after this one. */
export const lossAt = (track, step) => track.losses.findLast(([at]) => at <= step)?.[1];
