// Puts the frame on the page, and in it the page that the address names.
import { Unreachable } from "./core/api.js";
import { h, patch } from "./core/dom.js";
import { survey } from "./core/history.js";
import { poll } from "./core/poll.js";
import { address, View } from "./core/route.js";
import { PAGES } from "./pages/index.js";
import { emptyState, heading, linkButton, notice } from "./parts/blocks.js";
import { button } from "./parts/controls.js";
import { onKey } from "./shortcuts.js";
import { makeSidebar } from "./sidebar.js";

const sidebar = makeSidebar();
const outage = h("div", { class: "outage", role: "alert" });
const content = h("div", "stack");
/** @type {View | undefined} */
let view;

function missingPage() {
  const home = linkButton(address(""), "Go to the overview");
  return [
    heading("Not found", {}),
    h("div", "card", emptyState("search", "There is no such page", "Check the address.", home)),
  ];
}

function show() {
  view?.leave();
  view = new View(location.hash);
  const page = PAGES.find(({ name }) => name === view?.page);
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  content.replaceChildren(...(page ? page.draw(view) : missingPage()));
  sidebar.showPage(page?.under ?? view.page);
  document.title = `${content.querySelector("h1")?.textContent} · Winnow`;
}

function focusHeading() {
  content.querySelector("h1")?.focus({ preventScroll: true });
  scrollTo(0, 0);
}

async function watchBroker() {
  try {
    sidebar.showBroker(await survey());
    patch(outage);
  } catch (error) {
    const title =
      error instanceof Unreachable ? "The broker does not answer" : `${/** @type {Error} */ (error).message}`;
    patch(outage, notice("bad", title, "What you see may be out of date. The console keeps trying."));
  }
  return true;
}

document.body.replaceChildren(
  button("Skip to the content", focusHeading, "skip"),
  sidebar.node,
  h("main", "", outage, content),
);
addEventListener("keydown", onKey);
addEventListener("hashchange", () => {
  show();
  focusHeading();
});
show();
poll(new AbortController().signal, watchBroker);
