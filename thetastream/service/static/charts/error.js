// The recent error, beside that of always predicting the mean.

import { draw, guide, line } from "./chart.js";

export function drawError(updates, snapshot) {
  const moments = [...updates.filter(({ rows }) => rows < snapshot.rows), snapshot];
  const curve = (name) => moments.map(({ rows, metrics }) => [rows, metrics[name]]);
  draw("error", {
    legend: true,
    tooltip: true,
    x: { name: "rows", minInterval: 1 },
    y: { name: "RMSE", min: 0 },
    series: [
      line("This model", curve("recent_rmse"), "accent"),
      guide("Baseline: the mean", curve("recent_baseline_rmse")),
    ],
  });
}
