// What `/explain` answers, as one line under a recommendation and as a chart.

import { bar, figure, h, label, note } from "./parts.js";

const KINDS = {
  item: { heading: "Their own items", name: label },
  friend: { heading: "Friends", name: (reason) => (reason.id === null ? "friends' tastes" : `friend ${reason.id}`) },
  self: { heading: "Their own taste", name: () => "own taste" },
  group: { heading: "Groups", name: (reason) => (reason.id === null ? "no group" : `group ${reason.id}`) },
  domain: { heading: "Domains", name: (reason) => reason.id ?? "all domains" },
  popularity: { heading: "Everyone", name: () => "popularity" },
};
const MEASURES = { share: "exact share of the score", attention: "attention weight", likeness: "likeness only" };

const kindOf = (reason) => KINDS[reason.kind] ?? { heading: reason.kind, name: () => reason.id ?? reason.kind };
const nameOf = (reason) => (reason.kind === "item" && reason.id === null ? "other items" : kindOf(reason).name(reason));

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

export function reasonChart(reasons) {
  if (!reasons.length) return note("Nothing that is known of this person points to it.");
  // Weights of different measures are on different scales.
  const largest = (measure) => Math.max(...reasons.filter((r) => r.measure === measure).map((r) => Math.abs(r.weight)));
  const groups = Map.groupBy(reasons, (reason) => `${reason.kind} ${reason.measure}`);
  return [...groups.values()].map((group) => [
    h("h4", {}, kindOf(group[0]).heading, h("span.note", {}, MEASURES[group[0].measure])),
    group.map((reason) =>
      h(
        `div.reason.${reason.weight < 0 ? "against" : "for"}`,
        {},
        h("bdi", { title: nameOf(reason) }, nameOf(reason)),
        bar(Math.abs(reason.weight) / largest(reason.measure)),
        h("span.figure", {}, figure(reason.weight)),
      ),
    ),
  ]);
}
