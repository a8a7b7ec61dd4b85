// The line through the data or, with several features, predicted against actual.

import { byId } from "../dom.js";
import { dots, draw, extent, faded, guide, line } from "./chart.js";

const CURVE_POINTS = 60;

export function drawFit(sample, courses, features, target, loss) {
  const { X, y } = sample ?? { X: [], y: [] };
  const predict = (theta, row) => {
    const sum = row.reduce((total, value, j) => total + value * theta[j + 1], theta[0]);
    return loss === "logistic" ? 1 / (1 + Math.exp(-sum)) : sum;
  };
  const isLine = features.length === 1;
  byId("fit-title").textContent = isLine ? "The line through the data" : "Predicted against actual";
  const picture = isLine ? lineThroughData : predictedAgainstActual;
  draw("fit", picture({ X, y, predict, courses, target, features }));
}

function lineThroughData({ X, y, predict, courses, target, features }) {
  const [left, right] = extent(X.flat(), 0.05);
  const gap = (right - left) / CURVE_POINTS;
  const xs = Array.from({ length: CURVE_POINTS + 1 }, (_, i) => left + i * gap);
  return {
    x: { name: features[0], range: [left, right] },
    y: { name: target, range: extent([...y, ...startingPredictions(X, predict, courses)], 0.08) },
    series: [
      dots(X.map(([x], i) => [x, y[i]]), faded("muted", 0.55), 6),
      ...courses.map(({ track, path }) =>
        line("", xs.map((x) => [x, predict(path.at(-1), [x])]), track.colour, { width: 2.5 }),
      ),
    ],
  };
}

function predictedAgainstActual({ X, y, predict, courses, target }) {
  const range = extent(y, 0.08);
  const { track, path } = courses.at(-1);
  const starts = startingPredictions(X, predict, courses);
  return {
    x: { name: `actual ${target}`, range },
    y: { name: "predicted", range: extent([...y, ...starts], 0.08) },
    series: [
      guide("", range.map((value) => [value, value])),
      dots(X.map((row, i) => [y[i], predict(path.at(-1), row)]), faded(track.colour, 0.65), 6),
    ],
  };
}

// The axes hold still during a replay, so they need room for where it begins.
function startingPredictions(X, predict, courses) {
  const { track, path } = courses.at(-1);
  return track.unit === "row" ? [] : X.map((row) => predict(path[0], row));
}
