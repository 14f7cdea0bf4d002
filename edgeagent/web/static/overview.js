// Open alerts first, then every stream, then the agent's own health.

import { h } from "./dom.js";
import * as format from "./format.js";
import { alertList, button, learning, searchBox, section, streamLink } from "./parts.js";

const STATES = ["alerting", "silent", "muted", "learning", "ok"];
const query = { search: "", streams: 50, alerts: 8 }; // kept while another page is open

export function overviewPage(shell) {
  const change = (changes) => {
    Object.assign(query, changes);
    shell.refresh();
  };
  const more = (key, total) =>
    total > query[key] && button("Show more", () => change({ [key]: 4 * query[key] }), ".more");
  const render = (data) => [
    data.status.problems.map((problem) => h("p.notice", problem)),
    h(
      "div.top",
      { "data-key": "top" },
      h("div", h("h1", headline(data)), tally(data.counts)),
      data.status.streams > 0 && searchBox("Search streams", query.search, (search) => change({ search })),
    ),
    data.firing > 0 && section("Open alerts", alertList(data.open, data.now), more("alerts", data.firing)),
    data.adopted.length > 0 &&
      section(
        ["Adopted as the new normal", "These changes lasted. Were they meant?"],
        alertList(data.adopted.slice(0, query.alerts), data.now),
        more("alerts", data.adopted.length),
      ),
    section(
      ["Streams", data.found > query.streams && `${query.streams} of ${format.count(data.found)}`],
      streams(data),
      more("streams", data.found),
    ),
    data.recent.length > 0 && section("Recently resolved", alertList(data.recent, data.now)),
    h("div.columns", { "data-key": "agent" }, health(data), ignored(data.status)),
  ];
  return { path: "overview", query: () => query, render, title: headline };
}

function headline({ firing, counts, status, connected, found }) {
  if (query.search.trim()) return `${format.plural(found, "stream")} found`;
  if (firing) return format.plural(firing, "open alert");
  if (!connected) return "Not connected to the broker";
  if (!status.streams) return "Waiting for readings";
  return counts.learning === status.streams ? "Learning what is normal" : "No open alerts";
}

function tally(counts) {
  const shown = STATES.filter((state) => counts[state]);
  return h(
    "p.tally",
    shown.map((state) => h(`span.state.${state}`, `${format.count(counts[state])} ${state}`)),
  );
}

function streams({ streams, status, topics, broker }) {
  if (!status.streams) {
    const where = ["Listening to ", h("code", topics.join(", ")), " at ", h("code", broker), "."];
    return h("div.card.empty", h("p", where), h("p", "A device appears here when it publishes numbers."));
  }
  if (!streams.length) return h("div.card.empty", h("p", "No stream has that in its name or state."));
  const titles = ["Stream", "State", "Channels", "Score"].map((title) => h("span", title));
  return h("div.card.list", h("div.stream.titles", titles), streams.map(streamRow));
}

function streamRow(stream) {
  const isLearning = stream.progress < 1;
  const score = stream.state === "silent" ? null : stream.score;
  const share = isLearning ? stream.progress : Math.min((score ?? 0) / 2, 1);
  const bar = h(
    "svg.bar",
    { "aria-hidden": "true" },
    h(`rect.${isLearning ? "learning" : score > 1 ? "alerting" : "ok"}`, {
      width: `${100 * share}%`,
      height: "100%",
    }),
    !isLearning && h("line", { x1: "50%", x2: "50%", y2: "100%" }),
  );
  return h(
    "a.stream",
    { href: streamLink(stream.name), "data-key": stream.name },
    h("span.name", stream.name, stream.problem && h("small.bad", stream.problem)),
    h(`span.state.${stream.state}`, stream.state),
    h("span.channels", String(stream.channels)),
    h("span.score", bar, h("span", isLearning ? learning(stream) : format.score(score))),
  );
}

function health({ status, broker, connected }) {
  const facts = [
    ["Broker", `${broker}, ${connected ? "connected" : "not connected"}`],
    ["Running for", format.duration(status.uptime)],
    ...(status.provider ? [["Models run on", status.provider]] : []),
    ["Messages received", format.count(status.received)],
    ["Rows scored", format.count(status.scored)],
    ["Alerts waiting to be sent", format.count(status.unsent)],
    ...(status.shed ? [["Messages skipped under overload", format.count(status.shed)]] : []),
  ];
  return section("The agent", h("div.card.list", facts.map(fact)));
}

function ignored({ ignored, rejected, causes, unreadable }) {
  const facts = [
    ...Object.entries(causes).map(([cause, count]) => [cause, format.count(count)]),
    ...unreadable.map((source) => [source, "unreadable"]),
  ];
  return section(
    ["Left out", `${format.count(ignored)} ignored, ${format.count(rejected)} rejected`],
    h("div.card.list", facts.length ? facts.map(fact) : h("p.entry", "Nothing so far.")),
  );
}

const fact = ([name, value]) => h("p.entry", h("span", name), h("span.value", value));
