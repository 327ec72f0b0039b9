"use strict";

// What every page is built with: elements, long lists, and the state that lives in the address.

const MOST_ADDED_AT_ONCE = 400;

// Text only ever enters a page through textContent.
function add(parent, tag, className = "", text = "") {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.textContent = text;
  return parent.appendChild(element);
}

const counted = (number, one, many = `${one}s`) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;

// Returns a function that shows a list of rows. `draw` adds one child to `target`, and each click on `more` doubles them.
function pager(target, more, size, draw) {
  let rows = [];
  function growTo(length) {
    rows.slice(target.children.length, length).forEach((row) => draw(row));
    more.hidden = target.children.length >= rows.length;
  }
  more.addEventListener("click", () => {
    const shown = target.children.length;
    growTo(shown + Math.min(shown, MOST_ADDED_AT_ONCE));
    focusOn(target.children[shown]);
  });
  return (chosen, atLeast = 0) => {
    rows = chosen;
    target.replaceChildren();
    growTo(Math.max(size, atLeast));
  };
}

// The keyboard and screen readers go on from there. The page does not scroll.
function focusOn(element) {
  element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

// Returns a function that calls `act` only if its arguments differ from the last time's.
function onChange(act) {
  let last;
  return (...values) => {
    if (last?.every((value, at) => value === values[at])) return;
    last = values;
    act(...values);
  };
}

// All that a reader has chosen is in the address, as #key=value&..., so Back, reload and links keep it.
const address = (() => {
  const watchers = [];
  let edited = null; // The key whose control made the newest step of the history.
  const state = () => new URLSearchParams(location.hash.slice(1));
  const get = (key) => state().get(key) ?? "";

  // The present address with these changes. An empty value drops its key.
  function link(changes) {
    const next = state();
    for (const [key, value] of new URLSearchParams(changes)) {
      if (value) next.set(key, value);
      else next.delete(key);
    }
    return `#${next}`;
  }

  // A link with data-address="key=value" always leads to the present address with that change.
  function anchor(element, changes) {
    element.dataset.address = new URLSearchParams(changes);
    element.href = link(changes);
    return element;
  }

  function notify() {
    watchers.forEach((watcher) => watcher());
    for (const element of document.querySelectorAll("a[data-address]")) element.href = link(element.dataset.address);
  }

  function set(changes, push = false) {
    history[push ? "pushState" : "replaceState"](null, "", link(changes));
    edited = null;
    notify();
  }

  function watch(watcher) {
    watchers.push(watcher);
    watcher();
  }

  // Keeps an input or a select equal to its key. A run of edits to it is one step for Back.
  function bind(control, key) {
    const initial = control.value;
    control.setAttribute("autocomplete", "off"); // Or the browser would restore a value of its own.
    control.addEventListener("input", () => {
      set({ [key]: control.value === initial ? "" : control.value }, edited !== key);
      edited = key;
    });
    watch(() => {
      const value = get(key) || initial;
      if (control.value !== value) control.value = value;
      if (control.value !== value) control.value = initial; // It has no such choice.
    });
  }

  // Left to the browser, a link that empties the address would scroll to the top.
  addEventListener("click", (event) => {
    const followed = event.target.closest("a[data-address]");
    if (!followed || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    set(followed.dataset.address, link(followed.dataset.address) !== link(""));
  });
  // Unlike hashchange, popstate comes before the browser scrolls back to where the reader was.
  addEventListener("popstate", () => {
    edited = null;
    notify();
  });
  addEventListener("DOMContentLoaded", notify);
  addEventListener("pageshow", notify);
  return { get, link, anchor, set, watch, bind };
})();
