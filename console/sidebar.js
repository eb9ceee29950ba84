// The menu, and what holds on every page: the count of unmatched messages, the theme, and pausing.
import { h, patch } from "./core/dom.js";
import { compact, count } from "./core/format.js";
import { polling } from "./core/poll.js";
import { address } from "./core/route.js";
import { PAGES } from "./pages/index.js";
import { button, choice } from "./parts/controls.js";
import { icon } from "./parts/icons.js";
import { showShortcuts } from "./shortcuts.js";

const THEMES = { system: "System theme", light: "Light theme", dark: "Dark theme" };
const THEME_KEY = "winnow.theme";

/** A browser may be set to refuse storage. @template T @param {(storage: Storage) => T} use */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

function themeChoice() {
  const select = choice(THEMES, withStorage((storage) => storage.getItem(THEME_KEY)) ?? "", {
    "aria-label": "Theme",
  });
  document.documentElement.dataset.theme = select.value;
  select.onchange = () => {
    document.documentElement.dataset.theme = select.value;
    withStorage((storage) => storage.setItem(THEME_KEY, select.value));
  };
  return h("div", "setting", icon("theme"), select);
}

function pauseSwitch() {
  const box = h("input", { type: "checkbox", checked: true });
  box.onchange = () => {
    polling.isPaused = !box.checked;
  };
  return h("label", "setting", box, "Live updates");
}

export function makeSidebar() {
  const menu = h("nav", { "aria-label": "Pages" });
  const version = h("span", "version");
  const opener = button([icon("menu"), "Menu"], () => unfold(opener.ariaExpanded !== "true"), "opener");
  const shortcuts = h(
    "button",
    { type: "button", class: "setting", onclick: showShortcuts },
    icon("keyboard"),
    "Shortcuts",
  );
  const brand = h(
    "a",
    { class: "brand", href: address("") },
    h("img", { src: "console/icon.svg", alt: "" }),
    "Winnow",
  );
  const node = h(
    "header",
    "sidebar",
    h("div", "masthead", brand, version, opener),
    h("div", "drawer", menu, h("div", "settings", pauseSwitch(), themeChoice(), shortcuts)),
  );
  let current = "";
  let unmatched = 0;

  /** On a narrow screen the menu is folded away. @param {boolean} isOpen */
  function unfold(isOpen) {
    opener.ariaExpanded = `${isOpen}`;
    node.classList.toggle("unfolded", isOpen);
  }

  function draw() {
    const alarm =
      unmatched > 0 && h("span", { class: "badge warn", title: count(unmatched) }, compact(unmatched));
    const items = PAGES.map(({ name, menu: item }) => {
      const attributes = { href: address(name), "aria-current": name === current && "page" };
      return [
        item?.group && h("span", "group", item.group),
        item && h("a", attributes, icon(item.icon), item.label, name === "unmatched" && alarm),
      ];
    });
    patch(menu, items);
  }

  return {
    node,
    /** @param {string} page */
    showPage(page) {
      current = page;
      unfold(false);
      draw();
    },
    /** @param {{ unmatched: number, broker: { version: string } }} seen */
    showBroker(seen) {
      unmatched = seen.unmatched;
      patch(version, seen.broker.version);
      draw();
    },
  };
}
