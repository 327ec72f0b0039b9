"use strict";

const TINTS = 6;
const ERRORS = {
  missed: "a concept's phones left NULL",
  spurious: "NULL phones given a concept",
  confused: "the wrong concept",
  joined: "a word boundary missed",
  split: "a word split",
  none: "no error",
};

// Text only ever enters the page through textContent.
function add(parent, tag, className = "", text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

// Returns a function that shows a list of rows, a page at a time.
function pager(root, target, size, draw) {
  const more = root.querySelector(".more");
  let rows = [];
  function grow() {
    const shown = target.children.length;
    rows.slice(shown, shown + size).forEach((row) => draw(row));
    more.hidden = target.children.length >= rows.length;
    root.querySelector("output").value = `${target.children.length} of ${rows.length.toLocaleString("en")}`;
  }
  more.addEventListener("click", grow);
  return (chosen) => {
    rows = chosen;
    target.replaceChildren();
    grow();
  };
}

const plain = (text) => text.normalize("NFC").toLowerCase().replace(/\s/g, "");

for (const root of document.querySelectorAll(".listing")) {
  const rows = JSON.parse(root.querySelector("script").textContent);
  const [search, body] = [root.querySelector("input"), root.querySelector("tbody")];
  const searched = root.classList.contains("lexicon") ? 2 : 1;
  const show = pager(root, body, 15, (row) => {
    const line = add(body, "tr");
    row.forEach((cell) => add(line, "td", "", cell));
  });
  function refresh() {
    const wanted = plain(search.value);
    show(rows.filter((row) => row.slice(0, searched).some((cell) => plain(cell).includes(wanted))));
  }
  const headers = [...root.querySelectorAll("th")];
  headers.forEach((header, column) => {
    const numeric = rows.every((row) => row[column] !== "" && !isNaN(row[column]));
    header.addEventListener("click", () => {
      const rising = header.ariaSort ? header.ariaSort === "descending" : !numeric;
      const order = (a, b) => (numeric ? a - b : a.localeCompare(b));
      rows.sort((a, b) => order(a[column], b[column]) * (rising ? 1 : -1));
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", rising ? "ascending" : "descending");
      refresh();
    });
  });
  search.addEventListener("input", refresh);
  refresh();
}

for (const root of document.querySelectorAll(".alignments")) {
  const rows = JSON.parse(root.querySelector("script").textContent);
  const [concept, error, list] = [".concept", ".error", ".utterances"].map((name) => root.querySelector(name));
  for (const name of [...new Set(rows.flatMap((row) => row.concepts))].sort()) {
    add(concept, "option", "", name).value = name;
  }
  for (const [name, text] of Object.entries(ERRORS)) {
    if (rows.some((row) => row.errors.includes(name))) add(error, "option", "", text).value = name;
  }
  const show = pager(root, list, 6, (row) => {
    const item = add(list, "div", "utterance");
    const tint = (label) => `tint-${row.concepts.indexOf(label) % TINTS}`;
    const heading = add(item, "p", "note", [row.id, row.text].filter(Boolean).join(" · "));
    row.concepts.forEach((name) => add(heading, "span", `chip ${tint(name)}`, name));
    const track = add(add(item, "div", "scroll"), "div", "track");
    function place(className, start, end, text) {
      const span = add(track, "span", className, text);
      span.style.gridColumn = `${start + 1} / ${end + 1}`;
      span.title = text;
    }
    row.phones.forEach((phone, at) => place(row.found.includes(at + 1) ? "phone end" : "phone", at, at + 1, phone));
    row.predicted.forEach((span) => place(`span predicted ${tint(span[2])}`, ...span));
    (row.gold ?? []).forEach((span) => place(`span gold ${tint(span[2])}`, ...span));
    (row.words ?? []).forEach((word, at) => place("span word", row.ends[at - 1] ?? 0, row.ends[at], word));
  });
  const fits = (select, values) => !select.value || values.includes(select.value);
  const refresh = () => show(rows.filter((row) => fits(concept, row.concepts) && fits(error, row.errors)));
  root.addEventListener("change", refresh);
  refresh();
}
