// What the charts share. They are drawn on canvases, tooltips too, so no text becomes HTML.

import { byId } from "../dom.js";
import { number, tick } from "../format.js";
import * as echarts from "../vendor/echarts.js";

export function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

export const faded = (name, opacity) => echarts.color.modifyAlpha(colour(name), opacity);

function chartIn(node) {
  const existing = echarts.getInstanceByDom(node);
  if (existing) return existing;
  const chart = echarts.init(node);
  new ResizeObserver(() => node.clientWidth && chart.resize()).observe(node);
  return chart;
}

const drawn = new Map();

export function draw(id, { x, y, series, legend = false, tooltip = false }) {
  const option = {
    animation: false,
    textStyle: { fontFamily: "system-ui, sans-serif" },
    grid: { left: 64, right: 12, top: legend ? 30 : 8, bottom: 42 },
    xAxis: axis(x, 26),
    yAxis: axis(y, 50),
    legend: {
      show: legend,
      type: "scroll",
      top: 0,
      right: 0,
      selectedMode: false,
      icon: "roundRect",
      itemWidth: 14,
      itemHeight: 3,
      textStyle: { color: colour("muted") },
      pageTextStyle: { color: colour("muted") },
    },
    // Series are named by this program alone: rich text has markup of its own.
    tooltip: {
      show: tooltip,
      trigger: "axis",
      renderMode: "richText",
      confine: true,
      backgroundColor: colour("card"),
      borderColor: colour("line"),
      textStyle: { color: colour("text"), fontSize: 12 },
      valueFormatter: (value) => number(value),
    },
    series,
  };
  const key = JSON.stringify(option);
  if (drawn.get(id) !== key) chartIn(byId(id)).setOption(option, { notMerge: true });
  drawn.set(id, key);
}

function axis({ range, ...own }, nameGap) {
  const [min, max] = range ?? [];
  return {
    type: "value",
    scale: true,
    min,
    max,
    splitNumber: 4,
    nameLocation: "middle",
    nameGap,
    nameTruncate: { maxWidth: 220 },
    nameTextStyle: { color: colour("muted") },
    axisLine: { show: false, onZero: false },
    axisTick: { show: false },
    axisLabel: {
      color: colour("muted"),
      fontSize: 11,
      formatter: tick,
      hideOverlap: true,
      showMinLabel: !range,
      showMaxLabel: !range,
    },
    splitLine: { lineStyle: { color: faded("line", 0.7) } },
    ...own,
  };
}

export function line(name, data, tone, style = {}) {
  return {
    type: "line",
    name,
    data,
    color: colour(tone),
    symbol: "circle",
    symbolSize: 7,
    showSymbol: data.length === 1,
    emphasis: { disabled: true },
    lineStyle: { width: 2, ...style },
  };
}

export const guide = (name, data) => line(name, data, "muted", { width: 1.25, type: "dashed" });

export function dots(data, fill, symbolSize, more = {}) {
  return { type: "scatter", data, symbolSize, silent: true, color: fill, ...more };
}

/** Where θ is now. */
export function marker(point, tone) {
  const itemStyle = { opacity: 1, borderColor: colour("card"), borderWidth: 2 };
  return dots([point], colour(tone), 13, { itemStyle, z: 9 });
}

/** The least and greatest of some values, widened by a share of their spread. */
export function extent(values, margin) {
  const finite = values.filter(Number.isFinite);
  const [low, high] = finite.length ? [Math.min(...finite), Math.max(...finite)] : [0, 0];
  const room = (high - low) * margin || Math.abs(high) / 2 || 1;
  return [low - room, high + room];
}
