// The page's state lives in the address after #, so Back undoes a click and a view can be shared.

import { NeedsToken, get, keepToken, keptToken, post, queryString } from "./api.js";
import { bar, byId, count, domainTag, figure, fill, h, label, note, reorder } from "./parts.js";
import { reasonChart, reasonLine } from "./reasons.js";
import { startSearch } from "./search.js";

const SOURCES = {
  model: "by the model",
  recent: "from this visit alone",
  friends: "from their friends",
  popular: "by popularity",
};

let model; // as /health describes it
let turn = 0; // answers that come back for an earlier turn are dropped
let personShown;
let last = { asked: null, ranks: new Map(), moves: new Map() };
const seen = new Map(); // the items met so far by name, for their titles

const nameOf = (row) => (model.item_ids === "per-domain" ? `${row.domain}:${row.item}` : row.item);
const met = (name) => seen.get(name) ?? { item: name };

function state() {
  const kept = new URLSearchParams(location.hash.slice(1));
  const one = ["user", "domain", "exclude", "item"].map((name) => [name, kept.get(name)]);
  return { ...Object.fromEntries(one), recent: kept.getAll("recent") };
}

function go(changes) {
  location.hash = queryString({ ...state(), ...changes });
}

const pickUser = (user) => go({ user, recent: [], item: null });
const touch = (name) => go({ recent: [...state().recent.filter((other) => other !== name), name], item: null });

/** An item that joins the visit when clicked, with a button for its details. */
function itemRow(row, { before, below, after } = {}) {
  const name = nameOf(row);
  seen.set(name, row);
  const title = h("span.title", {}, h("bdi", {}, label(row)), domainTag(row.domain, model.domains));
  const add = { title: `Add ${name} to the visit`, onclick: () => touch(name) };
  const open = {
    title: "Reasons and similar items",
    ariaLabel: `Details of ${label(row)}`,
    onclick: () => {
      go({ item: name });
      byId("detail").scrollIntoView({ block: "nearest" });
    },
  };
  const element = h(
    "li",
    {},
    h("button.item", add, before, h("span.text", {}, title, below), after),
    h("button.open", open, "›"),
  );
  element.dataset.key = name;
  return element;
}

function userButton(user, aside) {
  return h("button.chip", { onclick: () => pickUser(user) }, h("bdi", {}, user), aside && h("span.note", {}, aside));
}

function drawControls({ recent, domain, exclude, user }) {
  const without = (name) => ({
    ariaLabel: `Remove ${label(met(name))}`,
    onclick: () => go({ recent: recent.filter((other) => other !== name) }),
  });
  const chip = (name) => h("li.chip", {}, h("bdi", {}, label(met(name))), h("button", without(name), "×"));
  fill(byId("recent"), recent.map(chip));
  byId("visit-hint").hidden = recent.length > 0;
  byId("clear-visit").hidden = !recent.length;
  byId("repeats").checked = exclude === "recent";
  byId("repeats").parentElement.hidden = user === null;
  const tab = (name) =>
    h(
      "button",
      {
        ariaLabel: name ?? "All domains",
        ariaPressed: String(name === domain),
        onclick: () => go({ domain: name, item: null }),
      },
      name ?? "All",
    );
  fill(byId("domains"), model.domains.length > 1 && [null, ...model.domains].map(tab));
}

function drawVisitor({ users }) {
  fill(
    byId("person"),
    h("div.heading", {}, h("h2", {}, "A new visitor")),
    note("They have no history, so only this visit counts. Search above for a user, or pick one:"),
    h("div.chips", {}, users.map((row) => userButton(row.user, count(row.items, "item")))),
  );
}

function drawHistory(user, { items, total, friends }) {
  const facts = (row) =>
    [row.time?.slice(0, 10), row.event, row.rating != null && `rated ${row.rating}`].filter(Boolean).join(" · ");
  const leave = h("button", { onclick: () => pickUser(null) }, "Be a visitor");
  fill(
    byId("person"),
    h("div.heading", {}, h("h2", {}, h("bdi", {}, user)), leave),
    friends.length && [h("h3", {}, "Follows"), h("div.chips", {}, friends.map((friend) => userButton(friend)))],
    h("h3", {}, "History", h("span.note", {}, (items.length < total ? `latest ${items.length} of ` : "") + count(total, "event"))),
    !total && note("The model has no events of this user."),
    h("ol.rows", {}, items.map((row) => itemRow(row, { below: h("span.note", {}, facts(row)) }))),
  );
}

/** A column that has not changed is left alone, so it keeps its scroll position. */
function drawPerson(user, person) {
  const showing = JSON.stringify([user, model.loaded]);
  if (showing === personShown) return;
  personShown = showing;
  if (user === null) drawVisitor(person);
  else drawHistory(user, person);
}

/** Say how each item's rank differs from that in the same person's list before the visit last changed. */
function movesIn(items, { user, domain, exclude, recent }) {
  const [asked, visit] = [JSON.stringify([user, domain, exclude]), JSON.stringify(recent)];
  if (asked === last.asked && visit === last.visit) return last.moves;
  const ranks = new Map(items.map((row) => [nameOf(row), row.rank]));
  const moves = new Map(asked === last.asked ? [...ranks].map(([name, rank]) => [name, last.ranks.get(name) - rank]) : []);
  last = { asked, visit, ranks, moves };
  return moves;
}

function moveMark(places) {
  if (Number.isNaN(places)) return h("span.move.new", {}, "new");
  return places && h(`span.move.${places > 0 ? "up" : "down"}`, {}, `${places > 0 ? "▲" : "▼"}${Math.abs(places)}`);
}

function drawList(items, reasons, now, chosen) {
  const moves = movesIn(items, now);
  const rows = items.map((row, place) => {
    const element = itemRow(row, {
      before: h("span.rank", {}, String(row.rank)),
      below: h("span.note.why", {}, reasonLine(reasons[place])),
      after: [
        moveMark(moves.get(nameOf(row))),
        h("span.score", {}, h("span.figure", {}, figure(row.score)), bar(row.score / items[0].score)),
      ],
    });
    element.classList.toggle("chosen", nameOf(row) === chosen);
    return element;
  });
  byId("source").textContent = SOURCES[items[0]?.source] ?? "";
  reorder(byId("recommended"), rows.length ? rows : [h("li", {}, note("No item is left to recommend here."))]);
}

function drawDetail(name, detail) {
  if (!detail) return fill(byId("detail"), note("Search for an item to see what is like it."));
  const { facts, reasons, similar } = detail;
  const { item, title, domain, ...columns } = facts;
  const entries = Object.entries({ id: item, domain, ...columns }).filter(([, value]) => value != null);
  const shown = (value) => (typeof value === "object" ? JSON.stringify(value) : String(value));
  return fill(
    byId("detail"),
    h("div.heading", {}, h("h2", {}, h("bdi", {}, label(facts))), h("button.primary", { onclick: () => touch(name) }, "Add to visit")),
    h("dl", {}, entries.map(([column, value]) => h("div", {}, h("dt", {}, column), h("dd", {}, shown(value))))),
    reasons && [h("h3", {}, "Why"), reasonChart(reasons)],
    h("h3", {}, "Similar items"),
    !similar.length && note("No other item passes the filters."),
    h("ol.rows", {}, similar.map((row) => itemRow(row, { after: h("span.figure", {}, figure(row.score)) }))),
  );
}

async function draw() {
  const mine = ++turn;
  const now = state();
  const { user, recent, domain, exclude } = now;
  const health = await get("health");
  if (!health.model) throw new NeedsToken();
  model = health.model;

  const [{ items, skipped }, person] = await Promise.all([
    post("recommend", { user, recent, domain, exclude: exclude ?? "seen" }),
    user === null ? get("search", { k: 8 }) : get("history", { user, k: 100 }),
  ]);
  const personal = items[0]?.source !== "popular";
  const explain = async (item) => (personal ? (await get("explain", { user, item, recent, k: 4 })).reasons : null);
  const describe = async (item) => {
    const asked = [get("item", { item }), explain(item), get("similar", { item, domain, k: 5 })];
    const [facts, reasons, similar] = await Promise.all(asked);
    return { facts, reasons, similar: similar.items };
  };
  const chosen = now.item ?? (items.length ? nameOf(items[0]) : null);
  const untitled = recent.filter((name) => !seen.has(name) && !skipped.includes(name));
  const [reasons, detail] = await Promise.all([
    Promise.all(items.map(async (row) => (await explain(nameOf(row))) ?? [])),
    chosen !== null && describe(chosen),
    ...untitled.map(async (item) => seen.set(item, await get("item", { item }))),
  ]);
  if (mine !== turn) return;

  byId("sign-in").hidden = true;
  document.querySelector("main").hidden = false;
  byId("about").textContent = `${model.name} · ${count(model.users, "user")} · ${count(model.items, "item")}`;
  warn(health.problem ?? (skipped.length ? `Skipped, as the model does not know them: ${skipped.join(", ")}` : ""));
  const focused = document.activeElement.ariaLabel;
  drawControls(now);
  drawPerson(user, person);
  drawList(items, reasons, now, chosen);
  drawDetail(chosen, detail);
  refocus(focused);
}

/** Redrawing takes the focus from a button. Hand it to the new one of that name, for those on a keyboard. */
function refocus(name) {
  if (!name || document.activeElement !== document.body) return;
  [...document.querySelectorAll("button")].find((button) => button.ariaLabel === name)?.focus({ preventScroll: true });
}

function warn(...text) {
  fill(byId("problem"), text).hidden = !text[0];
}

function fail(error) {
  if (!(error instanceof NeedsToken)) return warn(error.message, " ", h("a", { href: "#" }, "Start again"));
  warn(keptToken() ? "The server refused that token." : "");
  document.querySelector("main").hidden = true;
  byId("sign-in").hidden = false;
  return byId("token").focus();
}

function refresh() {
  const mine = turn + 1;
  document.body.ariaBusy = "true";
  draw()
    .catch((error) => mine === turn && fail(error))
    .finally(() => mine === turn && (document.body.ariaBusy = "false"));
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  // A header holds only printable ASCII, and so does every token.
  keepToken(byId("token").value.trim().replace(/[^!-~]/g, "?"));
  byId("token").value = "";
  refresh();
};
byId("clear-visit").onclick = () => go({ recent: [], item: null });
byId("repeats").onchange = (event) => go({ exclude: event.target.checked ? "recent" : null });
startSearch({ onUser: pickUser, onItem: (row) => go({ item: nameOf(row) }), onError: fail });
addEventListener("hashchange", refresh);
refresh();
