// One alert: what happened, its plot, and the question whether it was right.

import { charts } from "./chart.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { actionLog, alertBadge, alertSpan, button, streamLink } from "./parts.js";

const MEANINGS = {
  normal: ["Marked normal", "This pattern stays quiet. Other faults still fire."],
  fault: ["Marked a fault", "These readings stay out of learning."],
};

export function alertPage(shell, id) {
  const draw = charts(shell.redraw);
  const render = (data) => {
    const { alert, now } = data;
    const score = alert.kind === "anomaly" && h("span", `score ${format.score(alert.score)}`);
    return [
      h("a.back", { href: "#/" }, "Overview"),
      h(
        "div.top",
        h(
          "div",
          h("h1", alert.summary),
          h(
            "p.tally",
            alertBadge(alert),
            data.watched ? h("a", { href: streamLink(alert.stream) }, alert.stream) : h("span", alert.stream),
            h("span", alertSpan(alert, now)),
            score,
          ),
        ),
      ),
      data.watched && h("div.card.entry.task.verdict", { "data-key": "verdict" }, question(shell, data)),
      data.plot?.times.length
        ? draw(data, [alert], { readsLatest: false })
        : h("div.card.empty", h("p", "No plot is kept for this alert.")),
      actionLog(data.actions, now, false),
    ];
  };
  return { path: "alert", query: () => ({ id }), render, title: (data) => data.alert.stream };
}

function question({ order }, { alert, unseen }) {
  const say = (verdict) => () => order({ command: "feedback", id: alert.id, verdict });
  const line = ([title, meaning], ...buttons) => [
    h("span.what", h("strong", title), h("span", meaning)),
    h("span.controls", { "data-key": title }, buttons),
  ];
  if (alert.verdict && !unseen) return line(MEANINGS[alert.verdict], button("Undo", say("undo")));
  if (unseen) {
    const adopted = [
      "This change lasted, and is the new normal",
      "If it is a fault, the stream goes back to the old one.",
    ];
    return line(adopted, button("That is fine", say("acknowledge")), button("Fault", say("fault")));
  }
  return line(
    ["Was this normal, or a fault?", "Normal keeps this pattern quiet from now on. You can undo either."],
    button("Normal", say("normal")),
    button("Fault", say("fault")),
    !alert.acknowledged && !alert.ended && button("Acknowledge", say("acknowledge")),
  );
}
