// The pictures that move together: the path of θ, the fit to the data, and the loss.

import { post } from "../api.js";
import { drawContours } from "../charts/contours.js";
import { drawFit } from "../charts/fit.js";
import { drawLoss } from "../charts/loss.js";
import { byId, fill } from "../dom.js";
import { Fetched } from "../fetched.js";
import { count, number, whole } from "../format.js";
import { lossAt, pathUntil } from "../tracks.js";
import { Player } from "./player.js";

const LANDMARKS = 30;
const RAN_AWAY = "This run diverged. Replay it, or try a lower α.";

export function chosenTarget(theta) {
  const { value } = byId("target");
  return Object.hasOwn(theta, value) ? value : Object.keys(theta)[0];
}

export class Descent {
  #model;
  #tracks;
  #player;
  #view;
  #shown;
  #awaited;

  constructor(model, tracks, redraw) {
    [this.#model, this.#tracks] = [model, tracks];
    this.#player = new Player(redraw);
    this.#view = new Fetched(redraw);
    for (const id of ["across", "up", "target"]) byId(id).onchange = redraw;
  }

  playWhenDone(request) {
    this.#awaited = request;
  }

  close() {
    this.#player.moveTo(Infinity);
  }

  draw(snapshot) {
    const { selected, visible } = this.#tracks;
    const { target, pair, names } = this.#choices(snapshot);
    const step = this.#step(selected);
    const latest = (snapshot.learning ?? snapshot).theta[target] ?? snapshot.theta[target];
    const fits = (theta) => theta?.length === names.length && theta.every(Number.isFinite);
    const courses = visible.map((track) => {
      const usable = (path) => (path.some(fits) ? path.filter(fits) : [latest]);
      const landmarks = thinned(usable(track.path(target)));
      return { track, landmarks, path: usable(pathUntil(track, target, step)) };
    });

    const paths = courses.map(({ landmarks }) => landmarks);
    const { intercept, loss, huber_delta, l1, l2 } = selected.settings ?? snapshot.settings;
    const objective = { intercept, loss, huber_delta, l1, l2 };
    const details = [snapshot.rows, snapshot.settings, paths];
    const view = this.#view.latest([names, target, pair, objective], details, () =>
      post(`models/${this.#model}/view`, { target, pair, paths, objective }),
    );
    const unready = this.#view.problem ?? (view ? null : "Loading…");
    byId("contours-note").textContent = unready ?? describeContours(view, names, loss);
    const hasRunAway = selected.status === "diverged" && step === Infinity;
    byId("fit-note").textContent = unready ?? (hasRunAway ? RAN_AWAY : describeSample(view));

    drawContours(view?.contours, courses, pair, names);
    drawFit(view, courses, snapshot.features, target, loss);
    drawLoss(visible, step, snapshot);
    const reached = Math.min(Math.floor(step), selected.steps.at(-1) ?? 0);
    byId("moment").textContent =
      `${selected.label} · ${selected.unit} ${whole(reached)} · J ${number(lossAt(selected, step))}`;
  }

  #step(track) {
    if (this.#shown !== track) this.#player.moveTo(Infinity);
    this.#shown = track;
    const step = this.#player.show(track.steps);
    if (track.id !== this.#awaited || track.status === "running") return step;
    this.#awaited = null;
    const wantsStillness = matchMedia("(prefers-reduced-motion: reduce)").matches;
    if (!wantsStillness && track.status !== "cancelled") this.#player.play();
    return this.#player.show(track.steps);
  }

  #choices({ model, features, theta }) {
    const [names, targets] = [["intercept", ...features], Object.keys(theta)];
    const [across, up] = [byId("across"), byId("up")];
    const first = features.length > 1 ? 1 : 0;
    [across, up].forEach((select, i) =>
      fill(select, [model, names], () =>
        names.map((name, j) => new Option(name, j, false, j === first + i)),
      ),
    );
    if (across.value === up.value) up.selectedIndex = (up.selectedIndex + 1) % names.length;
    across.hidden = up.hidden = names.length <= 2;
    fill(byId("target"), targets, () => targets.map((name) => new Option(name, name)));
    byId("target").hidden = targets.length === 1;
    return { names, target: chosenTarget(theta), pair: [across.selectedIndex, up.selectedIndex] };
  }
}

// The first steps are the longest, so all of those are kept.
function thinned(path) {
  const stride = Math.ceil(path.length / LANDMARKS);
  return path.filter((_, i) => i < LANDMARKS || i % stride === 0 || i === path.length - 1);
}

function describeContours({ contours }, names, loss) {
  if (!contours) return "Contours need a feature and, unless the loss is squared, buffered rows.";
  const minimum = loss === "squared" ? "the minimum" : "the minimum for the sampled rows";
  return `The cross is ${minimum}.${names.length > 2 ? " Other parameters are held there." : ""}`;
}

function describeSample({ y }) {
  return y.length
    ? `A sample of ${count(y.length, "recent row")}.`
    : "No rows are buffered to draw. Raise the model's keep setting.";
}
