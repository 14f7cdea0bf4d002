// What several pages show alike.

import { h } from "./dom.js";
import * as format from "./format.js";

export const streamLink = (stream) => `#/${new URLSearchParams({ stream })}`;
export const alertLink = (alert) => `#/${new URLSearchParams({ alert })}`;
export const button = (label, click, kind = "") =>
  h(`button${kind}`, { type: "button", on: { click } }, label);

export function section(title, ...content) {
  const [heading, note] = [title].flat();
  return h("section", { "data-key": heading }, h("h2", heading, note && h("small", note)), content);
}

export function searchBox(label, value, change) {
  const on = { input: (event) => change(event.target.value) };
  return h("input", { type: "search", placeholder: label, "aria-label": label, maxlength: 200, value, on });
}

export function alertBadge(alert) {
  if (alert.state === "resolved") return h(`span.badge.${alert.reason}`, alert.reason);
  return h(`span.badge.${alert.severity}`, alert.kind === "anomaly" ? alert.severity : alert.kind);
}

export function alertSpan(alert, now) {
  const started = format.seconds(alert.started);
  const length = format.duration((alert.ended ? format.seconds(alert.ended) : now) - started);
  return `${format.when(started, now)} · ${alert.ended ? "lasted" : "for"} ${length}`;
}

export function alertList(alerts, now, withStream = true) {
  const row = (alert) => {
    const answer = alert.verdict ? `marked ${alert.verdict}` : alert.acknowledged && "acknowledged";
    return h(
      "a.alert",
      { href: alertLink(alert.id), "data-key": alert.id },
      alertBadge(alert),
      h("span.what", withStream && h("strong", alert.stream), h("span", alert.summary)),
      h("span.when", h("span", alertSpan(alert, now)), answer && h("em", answer)),
    );
  };
  return h("div.card.list", alerts.map(row));
}

export function learning(stream) {
  const left = stream.seconds_left ? `, ${format.duration(stream.seconds_left)} left` : "";
  return `${Math.floor(100 * stream.progress)}%${left || " learned"}`;
}

const ACTIONS = {
  normal: "Marked normal",
  fault: "Marked a fault",
  undo: "Verdict taken back",
  acknowledge: "Acknowledged",
  mute: "Muted",
  unmute: "Unmuted",
  relearn: "Told to relearn",
  forget: "Forgotten",
};

export function actionLog(actions, now, withLinks) {
  const line = ({ time, alert, action, origin }) => {
    const what = ACTIONS[action] ?? action[0].toUpperCase() + action.slice(1);
    const linked = withLinks && alert ? h("a", { href: alertLink(alert) }, what) : what;
    return h("p.entry", h("span", linked, ` by ${origin}`), h("span.when", format.when(time, now)));
  };
  return actions.length > 0 && section("Log", h("div.card.list", actions.map(line)));
}
