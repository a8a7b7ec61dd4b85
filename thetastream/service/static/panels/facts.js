// What a model is now: its figures, notices, θ and rejections.

import { byId, element, fill, tableParts } from "../dom.js";
import { count, number, whole } from "../format.js";
import { chosenTarget } from "./descent.js";
import { healthBadge } from "./models.js";

const THETA_ROWS_SHOWN = 500;

export function showFacts(snapshot, overview) {
  const { model, settings, version } = snapshot;
  fill(byId("name"), model, () => [model]);
  fill(byId("health"), overview.health, () => [healthBadge(overview)]);
  byId("subtitle").textContent =
    `predicts ${settings.targets.join(", ")} · ${settings.mode} mode · ` +
    `${settings.loss} loss · version ${whole(version)}`;
  showEach("notices", notices(snapshot, overview), (tone, title, text) =>
    element("p", { className: `notice ${tone}` }, element("strong", {}, title), " ", text),
  );
  showEach("figures", figures(snapshot, overview), (title, value, note) =>
    element(
      "div",
      {},
      element("dt", {}, title),
      element("dd", { className: "value" }, value),
      element("dd", { className: "hint" }, note),
    ),
  );
  showTheta(snapshot);
  showRejections(snapshot);
}

function showEach(id, items, build) {
  fill(byId(id), items, () => items.map((item) => build(...item)));
}

function notices({ model, rows, pinned, drift, warnings }, { health, message }) {
  return [
    health === "held up" && ["bad", "Held up", message],
    health === "behind" && ["warn", "Behind", "Rows are arriving faster than they are learned."],
    health === "waiting for a worker" &&
      ["warn", "No worker", "Rows and runs will wait. Start one with: thetastream worker"],
    !rows && ["info", "Nothing learned yet", "Drop a file on this page, or send rows to the model."],
    pinned && [
      "info",
      "Pinned",
      `Version ${pinned} serves while learning goes on. To serve the latest: thetastream unpin ${model}`,
    ],
    drift && [
      "warn",
      "Drift",
      `At row ${whole(drift.row)}, the RMSE of ${drift.target} rose from ` +
        `${number(drift.rmse_before, 3)} to ${number(drift.rmse_since, 3)}. ` +
        "If the change is here to stay, forget old rows with half_life or window.",
    ],
    ...warnings.map((warning) => ["warn", "Warning", warning]),
  ].filter(Boolean);
}

function figures({ rows, rejected, J, J_min, J_covers, solved_as_of, metrics }, { backlog }) {
  const lag = solved_as_of ? ` as of row ${whole(solved_as_of)}` : "";
  const least = J_min === null ? `over ${J_covers}` : `minimum ${number(J_min)}${lag}`;
  const baseline = `baseline ${number(metrics.recent_baseline_rmse, 4)}`;
  return [
    ["Rows learned", whole(rows), `${whole(rejected)} rejected`],
    ["Loss J", number(J), least],
    ["Recent RMSE", number(metrics.recent_rmse, 4), baseline],
    ["Backlog", whole(backlog), "entries still to read"],
  ];
}

function showTheta({ features, theta, statistics, pinned }) {
  const target = chosenTarget(theta);
  const [values, { standard_errors, r2 }] = [theta[target] ?? [], statistics[target] ?? {}];
  const names = ["intercept", ...features].slice(0, THETA_ROWS_SHOWN);
  const cut = values.length > names.length ? ` · first ${names.length} of ${values.length}` : "";
  const fit = Number.isFinite(r2) ? ` · R² ${number(r2, 4)}` : "";
  const why = pinned ? "while a version is pinned" : "where least-squares theory does not hold";
  byId("theta-note").textContent = `${target}${fit}${cut}`;
  byId("errors-note").textContent = standard_errors ? "" : `There are no standard errors ${why}.`;
  fill(byId("theta"), [names, values, standard_errors], () =>
    tableParts(
      ["Parameter", "Value", "Standard error"],
      names.map((name, j) => [name, number(values[j]), number(standard_errors?.[j], 3)]),
    ),
  );
}

function showRejections({ rejected_by_reason: reasons }) {
  fill(byId("rejections"), reasons, () => {
    if (!reasons.length) return [element("p", {}, "No row has been rejected.")];
    const cells = reasons.map(({ count: times, example }) => [
      count(times, "row"),
      example.field,
      example.reason,
      example.value,
    ]);
    return [element("table", {}, ...tableParts(["Count", "Column", "Reason", "Latest"], cells))];
  });
}
