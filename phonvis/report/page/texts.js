// dictionary.html's own part: the texts, and the switch between them and the entries.

const LINES_AT_FIRST = 40;
const LINES_BEFORE = 2; // Shown above the sentence that a link leads to.

function mountTexts(root, draft) {
  const part = (selector) => root.querySelector(selector);
  const [search, choice, list, earlier] = ["input", "select", ".sentences", ".earlier"].map(part);
  for (const name of draft.documents) add(choice, "option", "", name).value = name;
  choice.closest("label").hidden = draft.documents.length < 2;

  let [found, first, searches] = [[], 0, []];
  const matches = (text) => searches.some((one) => one.folded && one.anywhere.test(fold(text)));
  const options = {
    marks: (token) => matches(unspaced(token.form)) || matches(token.gloss ?? ""),
    stresses: matches,
    entryLink: (entry) => ({ view: "", entry: entry.key }),
    textLink: (sentence) => ({ text: sentence.document, line: sentence.id, find: "" }),
  };
  const show = pager(list, part(".later"), LINES_AT_FIRST, (sentence) => {
    const item = drawSentence(list, draft, sentence, options);
    if (sentence.id === address.get("line")) item.setAttribute("aria-current", "true");
  });
  function showFrom(start, atLeast) {
    first = Math.max(0, start);
    earlier.hidden = first === 0;
    show(found.slice(first), atLeast);
  }
  earlier.addEventListener("click", () => {
    const added = Math.min(first, LINES_AT_FIRST);
    showFrom(first - added, list.children.length + added);
    goTo(list.children[added - 1]);
  });
  function goTo(item) {
    focusOn(item);
    item.scrollIntoView({ block: "center" });
  }

  const showTexts = onChange((typed, name, line) => {
    const chosen = draft.sentences.filter((sentence) => !name || sentence.document === name);
    [found, searches] = [findSentences(chosen, typed, draft.words), searchesFor(typed)];
    const all = counted(chosen.length, "sentence");
    part(".tally").textContent = searches.length ? `${found.length.toLocaleString("en")} of ${all}` : all;
    const at = searches.length ? -1 : found.findIndex((sentence) => sentence.id === line);
    showFrom(at - LINES_BEFORE);
  });
  const goToLine = onChange((isHidden, line) => {
    const current = list.querySelector("[aria-current]");
    if (!isHidden && line && current) goTo(current);
  });
  address.bind(search, "find");
  address.bind(choice, "text");
  address.watch(() => {
    if (!root.hidden) showTexts(search.value, choice.value, address.get("line"));
    goToLine(root.hidden, address.get("line"));
  });
}

const views = { "": document.querySelector(".lexicon"), texts: document.querySelector(".texts") };
const shownView = () => (address.get("view") === "texts" ? "texts" : "");
address.watch(() => {
  for (const [name, view] of Object.entries(views)) {
    view.hidden = name !== shownView();
    document.querySelector(`nav a[data-address="view=${name}"]`).setAttribute("aria-current", view.hidden ? "false" : "page");
  }
});
mountTexts(views.texts, mountLexicon(views[""]));

const draftTitle = document.title;
address.watch(() => {
  const place = shownView() ? address.get("find") || "Texts" : address.get("entry") || address.get("q");
  document.title = place ? `${place} · ${draftTitle}` : draftTitle;
});

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.metaKey || event.target.matches("input[type=search]")) return;
  event.preventDefault();
  const search = views[shownView()].querySelector("input[type=search]");
  search.focus();
  search.select();
});
