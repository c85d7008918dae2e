// What `/explain` answers, as one line under a recommendation and as a chart.

import { bar, figure, h, label, note } from "./parts.js";

const MEASURES = {
  share: ["Exact shares", "largest parts of the score"],
  attention: ["Attention", "whom the model weighs"],
  likeness: ["Likeness", "not a part of the score"],
};

function nameOf(reason) {
  const { kind, id } = reason;
  if (kind === "self") return "their own taste";
  if (id === null) return { item: "other items", friend: "friends' tastes", domain: "all domains" }[kind] ?? kind;
  return kind === "item" ? label(reason) : `${kind} ${id}`;
}

/** Name the two weightiest things that speak for an item. Only what moved the score is a "because". */
export function reasonLine(reasons) {
  const named = reasons.filter((reason) => reason.weight > 0 && reason.id !== null && reason.kind !== "self");
  const causes = named.filter((reason) => reason.measure !== "likeness");
  const pool = causes.length ? causes : named;
  const items = pool.filter((reason) => reason.kind === "item");
  const best = (items.length ? items : pool).sort((a, b) => b.weight - a.weight).slice(0, 2);
  const names = best.map((reason, place) => [place && " and ", h("bdi", {}, nameOf(reason))]);
  return best.length ? [causes.length ? "because of " : "like ", names] : [];
}

/** A chart for each measure, since their scales differ. */
export function reasonChart(reasons) {
  if (!reasons.length) return note("Nothing that is known of this person points to it.");
  return Object.entries(MEASURES).map(([measure, [heading, meaning]]) => {
    const group = reasons.filter((reason) => reason.measure === measure).sort((a, b) => b.weight - a.weight);
    const largest = Math.max(...group.map((reason) => Math.abs(reason.weight)));
    const row = (reason) =>
      h(
        `div.reason.${reason.weight < 0 ? "against" : "for"}`,
        {},
        h("bdi", { title: nameOf(reason) }, nameOf(reason)),
        bar(Math.abs(reason.weight) / largest),
        h("span.figure", {}, figure(reason.weight)),
      );
    return group.length && [h("h4", {}, heading, h("span.note", {}, meaning)), group.map(row)];
  });
}
