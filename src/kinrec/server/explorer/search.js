// The search box: matches as you type, chosen by mouse or keyboard.

import { get } from "./api.js";
import { byId, count, fill, h, label, note } from "./parts.js";

export function startSearch({ onUser, onItem, onError }) {
  const [box, matches] = [byId("search"), byId("matches")];
  let timer;
  let turn = 0;

  function show(open) {
    matches.hidden = !open;
    box.ariaExpanded = String(open);
  }

  function option(text, aside, choose) {
    const onclick = () => {
      box.value = "";
      box.blur();
      choose();
    };
    return h("div.option", { role: "option", onclick }, h("bdi", {}, text), h("span.note", {}, aside));
  }

  function mark(index) {
    const options = [...matches.querySelectorAll(".option")];
    const marked = options.at(index % options.length);
    for (const each of options) each.ariaSelected = String(each === marked);
    box.ariaActiveDescendantElement = marked;
    marked?.scrollIntoView({ block: "nearest" });
  }

  async function search() {
    const mine = ++turn;
    timer = null;
    const { users, items } = await get("search", { q: box.value, k: 6 });
    if (mine !== turn || document.activeElement !== box) return;
    const aside = (row) => [row.title && row.item, row.domain, count(row.users, "user")].filter(Boolean).join(" · ");
    fill(
      matches,
      users.length && h("h3", {}, "Users"),
      users.map((row) => option(row.user, count(row.items, "item"), () => onUser(row.user))),
      items.length && h("h3", {}, "Items"),
      items.map((row) => option(label(row), aside(row), () => onItem(row))),
      !users.length && !items.length && note("No user, item or title matches."),
    );
    show(true);
    mark(0);
  }

  box.oninput = box.onfocus = () => {
    clearTimeout(timer);
    timer = setTimeout(() => search().catch(onError), 100);
  };
  box.onblur = () => show(false);
  box.onkeydown = async (event) => {
    const at = [...matches.querySelectorAll(".option")].findIndex((each) => each.ariaSelected === "true");
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      mark(at + step);
    } else if (event.key === "Escape") {
      box.blur();
    } else if (event.key === "Enter") {
      // The matches on show may be for fewer letters than have been typed.
      if (timer) {
        clearTimeout(timer);
        await search().catch(onError);
      }
      matches.querySelector("[aria-selected=true]")?.click();
    }
  };
  // A press on a match must not take the focus, or the list would close before the click.
  matches.onmousedown = (event) => event.preventDefault();
}
