// The path of θ over the contours of J.

import { colour, dots, draw, faded, line, marker } from "./chart.js";

export function drawContours(contours, courses, pair, names) {
  const [across, up] = contours?.ranges ?? [];
  const project = (theta) => pair.map((j) => theta[j]);
  const noGrid = { splitLine: { show: false } };
  draw("contours", {
    x: { name: names[pair[0]], range: across, ...noGrid },
    y: { name: names[pair[1]] ?? "", range: up, ...noGrid },
    series: [
      basins(contours?.basins ?? []),
      ...courses.flatMap(({ track, path }) => [
        { ...line("", path.map(project), track.colour), showSymbol: path.length < 60, symbolSize: 5 },
        marker(project(path.at(-1)), track.colour),
      ]),
      dots(contours ? [contours.lowest] : [], colour("text"), 9, {
        symbol: "path://M4 0h2v4h4v2h-4v4h-2v-4h-4v-2h4z",
        z: 10,
      }),
    ],
  });
}

// Each outlines where J is under some level, so their colour builds up towards the minimum.
function basins(outlines) {
  const style = { fill: faded("accent", 0.04), stroke: faded("accent", 0.35), lineWidth: 1 };
  return {
    type: "custom",
    silent: true,
    clip: true,
    z: 1,
    color: style.fill,
    data: outlines.map((outline) => outline[0]),
    renderItem: ({ dataIndex }, { coord }) => ({
      type: "polygon",
      shape: { points: outlines[dataIndex].map((point) => coord(point)) },
      style,
    }),
  };
}
