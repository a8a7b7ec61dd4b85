// J along each track, against the least that it can be.

import { lossAt } from "../tracks.js";
import { draw, guide, line, marker } from "./chart.js";

const WORST_RISE = 1000;
const NEGLIGIBLE = 1e-6;

export function drawLoss(tracks, step, snapshot) {
  const selected = tracks.at(-1);
  const isLive = selected.unit === "row";
  const end = Math.max(1, ...tracks.map(({ steps }) => steps.at(-1) ?? 0));
  const J_min = selected.J_min ?? snapshot.J_min;
  const least = (selected.least ?? [[0, J_min], [end, J_min]]).filter(([, J]) => J !== null);
  const values = [...tracks.flatMap(({ losses }) => losses), ...least].map(([, J]) => J);
  const reached = Math.min(step, selected.steps.at(-1) ?? 0);
  const start = Math.max(...tracks.map(({ losses }) => losses[0]?.[1] ?? 0));
  // Neither a runaway nor the perfect fit to a model's first rows may set the scale.
  const ceiling = isLive ? Infinity : WORST_RISE * start;
  const floor = isLive ? NEGLIGIBLE * (snapshot.J ?? 0) : 0;
  draw("loss", {
    legend: true,
    tooltip: true,
    x: { name: `${selected.unit}s`, minInterval: 1, ...(isLive ? {} : { min: 0, max: end }) },
    y: { name: "loss J", ...scaleFor(values.filter((J) => J > floor && J <= ceiling)) },
    series: [
      ...tracks.map(({ label, losses, colour }) => line(label, losses, colour)),
      ...(least.length ? [guide("J_min", least)] : []),
      marker([reached, lossAt(selected, step)], selected.colour),
    ],
  });
}

function scaleFor(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return high > 20 * low ? { type: "log", range: [low / 1.6, high * 1.3] } : {};
}
