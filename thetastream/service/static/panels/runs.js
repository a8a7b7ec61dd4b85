// Starting, cancelling and comparing runs.

import { post } from "../api.js";
import { attempt, badge, byId, element, fill, hint, onSubmit } from "../dom.js";
import { count } from "../format.js";

const TONES = { converged: "good", running: "info", diverged: "bad", invalid: "bad" };
const WORDS = { max_iterations: "stopped", no_data: "no data" };
const NO_RUNS = "Start a run to watch θ descend. It is only a trial, unless you serve the result.";

export function offerTraining(model, onQueued) {
  const form = byId("train");
  const { method, alpha, iterations, scale, apply } = form.elements;
  form.querySelector(".problem").textContent = "";
  apply.checked = false; // consent to change one model is not consent to change the next
  onSubmit(form, async () => {
    const { request } = await post(`models/${model}/train?wait=false`, {
      method: method.value,
      alpha: alpha.value.trim() || null,
      iterations: iterations.value.trim().replace(/^auto$/, "") || null,
      scale: scale.checked,
      apply: apply.checked,
    });
    onQueued(request);
  });
  byId("cancel").onclick = () => attempt(form, () => post(`models/${model}/cancel`, {}));
}

export function showRuns(tracks, redraw) {
  const list = byId("runs");
  const all = [tracks.live, ...tracks.runs.toReversed()];
  const ids = all.map(({ id }) => id);
  fill(list, ids, () => all.map((track) => item(track, tracks, redraw)));
  all.forEach((track, i) => {
    const [overlay, choose, length, status] = list.children[i].children;
    const words = WORDS[track.status] ?? track.status ?? "live";
    overlay.checked = tracks.visible.includes(track);
    overlay.disabled = track === tracks.live;
    overlay.ariaLabel = `Overlay ${track.label}`;
    choose.ariaPressed = track === tracks.selected;
    fill(choose, track.label, () => [track.label]);
    length.textContent = count(track.steps.at(-1) ?? 0, track.unit) + (track.applied ? ", served" : "");
    fill(status, words, () => [badge(words, TONES[track.status])]);
  });
  byId("cancel").hidden = !tracks.runs.some(({ status }) => status === "running");
  byId("run-message").textContent = tracks.runs.length ? (tracks.selected.message ?? "") : NO_RUNS;
}

function item(track, tracks, redraw) {
  const onchange = ({ target: { checked } }) => {
    track.shown = checked;
    if (checked && tracks.selected === tracks.live) tracks.selected = track;
    if (!checked && tracks.selected === track) {
      tracks.selected = tracks.runs.findLast(({ shown }) => shown) ?? tracks.live;
    }
    redraw();
  };
  const onclick = () => {
    tracks.selected = Object.assign(track, { shown: true });
    redraw();
  };
  const node = element(
    "li",
    {},
    element("input", { type: "checkbox", onchange }),
    element("button", { onclick }),
    hint(""),
    element("span", {}),
  );
  node.style.setProperty("--colour", `var(--${track.colour})`);
  return node;
}
