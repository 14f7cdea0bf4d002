// One stream: its plots, its alerts, and what can be done to it.

import { charts } from "./chart.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { actionLog, alertList, button, learning, searchBox, section, streamLink } from "./parts.js";

const HOUR = 3600;
const RANGES = { Live: 0, Hour: HOUR, Day: 24 * HOUR, Week: 168 * HOUR, Month: 720 * HOUR };
const MUTES = { "1 hour": HOUR, "8 hours": 8 * HOUR, "1 day": 24 * HOUR, "1 week": 168 * HOUR };
const HISTORY_PAUSE = 60;

export function streamPage(shell, name) {
  const query = { name, seconds: 0, search: "", page: 0 };
  const draw = charts(shell.redraw);
  const change = (changes) => {
    Object.assign(query, changes);
    shell.refresh();
  };
  const render = (data) => {
    const [open, past] = ["firing", "resolved"].map((state) =>
      data.alerts.filter((alert) => alert.state === state),
    );
    const others = past.filter((alert) => alert.verdict !== "normal");
    return [
      h("a.back", { href: "#/" }, "Overview"),
      h("div.top", { "data-key": "top" }, h("div", h("h1", name), facts(data)), ranges(query, change)),
      data.problem && h("p.notice", data.problem),
      open.length > 0 && section("Open alerts", alertList(open, data.now, false)),
      (data.pages > 1 || query.search) && channelPicker(data, query, change),
      data.plot?.times.length
        ? draw(data, data.alerts, { readsLatest: true, hasFullBand: !query.seconds })
        : h(
            "div.card.empty",
            h("p", query.search ? "No channel has that in its name." : "No readings to show yet."),
          ),
      data.accepted.length > 0 &&
        section(
          ["Accepted as normal", "These patterns stay quiet."],
          alertList(data.accepted, data.now, false),
        ),
      others.length > 0 && section("Earlier alerts", alertList(others, data.now, false)),
      section("Manage", h("div.card.list", controls(shell, data))),
      actionLog(data.actions, data.now, true),
    ];
  };
  const pause = () => (query.seconds ? HISTORY_PAUSE : undefined);
  return { path: "stream", query: () => query, render, pause, title: () => name };
}

function facts(stream) {
  const until = stream.muted_until ? ` until ${format.when(stream.muted_until, stream.now)}` : "";
  return h(
    "p.tally",
    h(`span.state.${stream.state}`, stream.state + until),
    stream.progress < 1 && h("span", learning(stream)),
    stream.channels > 0 && h("span", format.plural(stream.channels, "channel")),
    h("span", `detector ${stream.detector}`),
  );
}

function ranges(query, change) {
  const choice = ([label, seconds]) =>
    h(
      "button",
      { "aria-pressed": String(seconds === query.seconds), on: { click: () => change({ seconds }) } },
      label,
    );
  return h("div.choices", { role: "group", "aria-label": "Time range" }, Object.entries(RANGES).map(choice));
}

function channelPicker({ pages }, { search, page }, change) {
  const turn = (label, to) =>
    h(
      "button",
      { disabled: to < 0 || to >= pages ? "" : false, on: { click: () => change({ page: to }) } },
      label,
    );
  return h(
    "div.controls.picker",
    { "data-key": "picker" },
    searchBox("Search channels", search, (search) => change({ search, page: 0 })),
    pages > 1 && [turn("Previous", page - 1), h("span", `${page + 1} of ${pages}`), turn("Next", page + 1)],
  );
}

function controls({ order }, { name: stream, muted_until }) {
  const unmute = { command: "unmute", stream };
  const mute = ([label, seconds]) => button(label, () => order({ command: "mute", stream, seconds }, unmute));
  const relearn = () =>
    confirm(`Drop what was learned of ${stream}?`) && order({ command: "relearn", stream });
  const carryOver = async () => {
    const to = prompt(`The name of the stream that replaces ${stream}:`)?.trim();
    if (to && (await order({ command: "rename", stream, to }))) location.hash = streamLink(to);
  };
  const forget = async () => {
    const isSure = confirm(`Delete ${stream} with its history? This cannot be undone.`);
    if (isSure && (await order({ command: "forget", stream }))) location.hash = "#/";
  };
  const row = (title, meaning, ...buttons) =>
    h("div.entry.task", h("span.what", h("strong", title), h("span", meaning)), h("span.controls", buttons));
  return [
    row(
      "Mute",
      "No alerts during maintenance.",
      muted_until ? button("Unmute", () => order(unmute)) : Object.entries(MUTES).map(mute),
    ),
    row("Relearn", "Start again, as after an overhaul. The history stays.", button("Relearn", relearn)),
    row("Carry over", "Give the model and history to a replacement device.", button("Carry over", carryOver)),
    row("Forget", "Delete the model, history and retained topics.", button("Forget", forget, ".bad")),
  ];
}
