// The list of entries with its search and filter, beside the entry that is open.

const ENTRIES_AT_FIRST = 50;
const alphabetical = new Intl.Collator().compare;
const ORDERS = {
  count: (a, b) => b.count - a.count,
  word: (a, b) => alphabetical(a.headword, b.headword),
  meaning: (a, b) => !a.gloss - !b.gloss || alphabetical(a.gloss ?? "", b.gloss ?? ""),
};

// Returns the draft. A page may have several lexicons, each with its own prefix for the keys of the address.
function mountLexicon(root) {
  const draft = readDraft(root.querySelector("script"));
  const part = (selector) => root.querySelector(selector);
  const [search, minimum, order] = ["input[type=search]", "input[type=range]", "select"].map(part);
  const [results, list, opened] = [".results", ".entries", ".entry"].map(part);
  const key = (name) => root.dataset.prefix + name;
  const links = {
    entryLink: (entry) => ({ [key("entry")]: entry.key }),
    textLink: "hasTexts" in root.dataset && ((sentence) => ({ view: "texts", text: sentence.document, line: sentence.id, find: "" })),
  };
  const listed = () => [...list.querySelectorAll("a")];
  const linkTo = (name) => listed().find((link) => link.dataset.entry === name);
  const close = () => address.set({ [key("entry")]: "" }, true);

  const sorted = { "": draft.entries };
  const show = pager(list, part(".results .more"), ENTRIES_AT_FIRST, (match) =>
    drawListed(list, draft, match, links.entryLink(match.entry)),
  );
  const showList = onChange((typed, least, by) => {
    sorted[by] ??= [...draft.entries].sort(ORDERS[by]);
    const matching = findEntries(sorted[by], typed);
    const found = matching.filter(({ entry }) => entry.confidence >= least);
    const all = counted(draft.entries.length, "entry", "entries");
    const doubtful = matching.length - found.length;
    part(".tally").textContent =
      (found.length === draft.entries.length ? all : `${found.length.toLocaleString("en")} of ${all}`) +
      (doubtful ? `. ${doubtful.toLocaleString("en")} more below ${least}%.` : "");
    part(".least").textContent = `${least}%`;
    part(".nothing").hidden = matching.length > 0 || !typed.trim();
    if (links.textLink) address.anchor(part(".nothing a"), { view: "texts", find: typed, text: "", line: "" });
    show(found);
    results.scrollTop = 0;
  });

  let openName = "";
  function showEntry(name) {
    const [before, entry] = [draft.named.get(openName), draft.named.get(name)];
    if (before) before.shown = opened.querySelectorAll(".sentence").length; // So that Back finds the reader's place.
    openName = name;
    root.classList.toggle("is-open", Boolean(name));
    opened.replaceChildren();
    if (entry) drawEntry(opened, draft, entry, links);
    else if (name) add(opened, "h2", "", `This draft has no entry ${name}.`);
  }

  // The keyboard's place follows the reader: to an entry that opens, and from one that closes to the list.
  function moveFocus(closedName) {
    if (openName) {
      focusOn(opened.querySelector("h2"));
      const top = opened.parentElement.getBoundingClientRect().top;
      if (top < 0 || top > innerHeight / 2) opened.parentElement.scrollIntoView();
    } else if (closedName && document.activeElement !== search) {
      (linkTo(closedName) ?? search).focus();
    }
  }

  address.bind(search, key("q"));
  address.bind(minimum, key("min"));
  address.bind(order, key("order"));
  address.anchor(part(".close"), { [key("entry")]: "" });
  showEntry(address.get(key("entry")));
  let wasHidden = root.hidden;
  address.watch(() => {
    const [before, name] = [openName, address.get(key("entry"))];
    showList(search.value, Number(minimum.value), order.value);
    if (name !== before) showEntry(name);
    if (!root.hidden && (name !== before || wasHidden)) moveFocus(wasHidden ? "" : before);
    wasHidden = root.hidden;
    list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    linkTo(openName)?.setAttribute("aria-current", "true");
  });
  // On a narrow screen the entry covers the list, and a new search needs the list.
  search.addEventListener("input", () => results.offsetParent || address.set({ [key("entry")]: "" }));

  root.addEventListener("keydown", (event) => {
    const stops = [search, ...listed()];
    const at = stops.indexOf(event.target);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || event.altKey || event.metaKey) return;
    if (step && at >= 0) stops[at + step]?.focus();
    else if (event.key === "Enter" && at === 0) stops[1]?.click();
    else if (event.key === "Escape" && openName && at !== 0) close();
    else return;
    event.preventDefault();
  });
  return draft;
}
