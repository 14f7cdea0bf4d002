// A stack of plots on one time axis: each channel in its expected band, then the score.

import { h } from "./dom.js";
import * as format from "./format.js";

const WIDTH = 1000;
const HEIGHT = 100;
const GAP_IN_STEPS = 10; // a longer pause breaks the line
const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
const DAY = 86400;

// Returns a function that draws. It remembers where the pointer is between updates.
export function charts(redraw) {
  let pointed = null; // as a share of the width
  const point = (event) => {
    const box = event.currentTarget.querySelector(".frame").getBoundingClientRect();
    pointed = event.type === "pointerleave" ? null : (event.clientX - box.left) / box.width;
    redraw();
  };
  const leave = (event) => event.pointerType === "mouse" && point(event);
  return ({ plot, limits, now }, alerts, { readsLatest, hasFullBand = true }) => {
    const { times } = plot;
    const axis = timeAxis(times, alerts, now);
    const wanted = pointed == null ? times.at(-1) : axis.start + pointed * axis.length;
    const at = times.reduce(
      (best, time, index) => (Math.abs(time - wanted) < Math.abs(times[best] - wanted) ? index : best),
      0,
    );
    const shared = {
      times,
      axis,
      at,
      alerts,
      marked: pointed != null,
      reads: readsLatest || pointed != null,
    };
    return h(
      "div.card.charts",
      { "data-key": "charts", on: { pointermove: point, pointerdown: point, pointerleave: leave } },
      h(
        "p.legend",
        h("span.key.of-reading", "reading"),
        h("span.key.of-expected", hasFullBand ? "expected" : "expected, kept for the latest readings"),
        h("span.key.of-alert", "alert"),
        h(
          "span.when",
          shared.reads ? `Values at ${format.when(times[at], now)}` : "Point at a plot for its values",
        ),
      ),
      plot.channels.map((channel) => channelPlot(channel, limits[channel.name] ?? [], shared)),
      scorePlot(plot.scores, shared),
      h("svg.ticks", ticks(axis)),
    );
  };
}

function timeAxis(times, alerts, now) {
  const silences = alerts.filter((alert) => alert.kind === "silent" && !alert.ended);
  const start = times[0];
  const read = times.at(-1) - start || 1;
  // An ongoing silence shows as empty space, but must not squeeze the readings out.
  const length = silences.length ? Math.min(Math.max(now - start, read), 3 * read) : read;
  const steps = times
    .slice(1)
    .map((time, index) => time - times[index])
    .sort((a, b) => a - b);
  const gap = GAP_IN_STEPS * (steps[Math.floor(0.9 * steps.length)] || Infinity);
  return { start, length, gap, x: (time) => ((time - start) / length) * WIDTH };
}

function channelPlot({ name, rate, least, most, low, high }, limits, shared) {
  const known = [...least, ...most, ...low, ...high].filter((value) => value != null);
  const [bottom, top] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 0];
  const span = top - bottom;
  const y = (value) => (span ? HEIGHT * (0.94 - (0.88 * (value - bottom)) / span) : HEIGHT / 2);
  const text = (value) => format.number(value, span);
  const range = (from, to) => (text(from) === text(to) ? text(from) : `${text(from)} to ${text(to)}`);
  const at = least.findLastIndex((value, index) => index <= shared.at && value != null);
  const isOutside = low[at] != null && (least[at] < low[at] || most[at] > high[at]);
  const crossed = limits.filter((limit) => bottom <= limit && limit <= top);
  return figure(
    rate ? `${name}, rise per second` : name,
    [
      h(isOutside ? "strong.bad" : "strong", at < 0 ? "no reading" : range(least[at], most[at])),
      low[at] != null && ` expected ${range(low[at], high[at])}`,
    ],
    known.length ? [...new Set([top, bottom])].map((value) => [y(value), text(value)]) : [],
    [
      h("path.band", { d: outline(low, high, y, shared) }),
      crossed.map((limit) => h("line.limit", { x2: WIDTH, y1: y(limit), y2: y(limit) })),
      h("path.reading", { d: outline(least, most, y, shared) }),
    ],
    shared,
  );
}

function scorePlot(scores, shared) {
  const top = Math.max(2, ...scores);
  const y = (score) => HEIGHT * (0.97 - (0.87 * Math.log1p(score)) / Math.log1p(top));
  const score = scores[shared.at];
  return figure(
    "Score",
    [
      h(score > 1 ? "strong.bad" : "strong", score == null ? "learning" : format.score(score)),
      score != null && " threshold 1",
    ],
    [
      [y(top), format.score(top)],
      [y(1), "1"],
    ],
    [
      h("line.limit", { x2: WIDTH, y1: y(1), y2: y(1) }),
      h("path.score", { d: outline(scores, scores, y, shared) }),
    ],
    shared,
    ".low",
  );
}

function figure(title, readout, labels, marks, { axis, times, at, alerts, marked, reads }, kind = "") {
  const x = axis.x(times[at]);
  return h(
    `figure${kind}`,
    h("figcaption", h("span.name", title), h("span.readout", reads && readout)),
    h(
      "svg.labels",
      labels.map(([y, label]) => h("text", { x: "100%", y: `${y}%` }, label)),
    ),
    h(
      "svg.frame",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": title },
      alerts.map((alert) => shade(alert, axis)),
      marks,
      marked && h("line.cursor", { x1: x, x2: x, y2: HEIGHT }),
    ),
  );
}

// The area between two series, which is a line where they are the same.
function outline(lower, upper, y, { times, axis }) {
  const runs = [];
  times.forEach((time, index) => {
    if (!index || time - times[index - 1] > axis.gap) runs.push([]);
    if (lower[index] != null && upper[index] != null) runs.at(-1).push(index);
  });
  const place = (series) => (index) => `${axis.x(times[index]).toFixed(1)},${y(series[index]).toFixed(1)}`;
  const shapes = runs
    .filter((run) => run.length)
    .map((run) => [...run.map(place(upper)), ...run.map(place(lower)).reverse()]);
  return shapes.map((points) => `M${points.join("L")}Z`).join("");
}

function shade(alert, axis) {
  const from = Math.max(axis.x(format.seconds(alert.started)), 0);
  const to = Math.min(alert.ended ? axis.x(format.seconds(alert.ended)) : WIDTH, WIDTH);
  const kind = alert.verdict === "normal" ? "accepted" : "alerted";
  return to >= from && h(`rect.${kind}`, { x: from, width: Math.max(to - from, 2), height: HEIGHT });
}

function ticks({ start, length }) {
  const least = length / (innerWidth < 640 ? 3.5 : 8);
  const step = STEPS.find((step) => step >= least) ?? DAY * Math.ceil(least / DAY);
  const zone = -60 * new Date(start * 1000).getTimezoneOffset();
  const labels = [];
  for (let time = Math.ceil((start + zone) / step) * step - zone; time < start + length; time += step) {
    const share = (time - start) / length;
    const label = (time + zone) % DAY ? format.clock(time, step < 60) : format.day(time);
    if (share < 0.95) labels.push(h("text", { x: `${100 * share}%`, y: "70%" }, label));
  }
  return labels;
}
