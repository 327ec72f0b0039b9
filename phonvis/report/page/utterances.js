"use strict";

// The reference and every aligner, on one utterance after another. utterances.py describes the data.
{
  const TINTS = 6;
  const AT_ONCE = 5;
  const LONGEST_BESIDE = 24; // Letters. A longer name of a setting gets a line of its own.
  const root = document.getElementById("utterances");
  const { aligners, errors, rows } = JSON.parse(root.querySelector("script").textContent);
  const [search, concept, error, list] = ["input", ".concept", ".error", ".list"].map((name) => root.querySelector(name));
  const foundIn = (row) => row.blocks.flatMap((block) => block.found);

  function drawBlock(table, block, tint, hasConcepts) {
    const phones = block.phones.split(" ");
    // Each cell is the offset of its end, its text and its class.
    function line(label, className, cells) {
      const row = add(table, "tr", className);
      add(Object.assign(add(row, "th", "label"), { scope: "row" }), "span", "", label);
      let start = 0;
      for (const [end, text, kind] of cells) {
        add(row, "td", kind, text).colSpan = end - start;
        start = end;
      }
    }
    const labelled = (runs) => runs.map(([end, label]) => [end, label, label && tint(label)]);
    const words = (ends) => ends.map((end, at) => [end, phones.slice(ends[at - 1] ?? 0, end).join(""), "word"]);
    line(block.heard ? "phones heard" : "phones", "phones", phones.map((phone, at) => [at + 1, phone, ""]));
    if (block.gold) line("gold", "reference", labelled(block.gold));
    if (block.ends) line("true words", "reference", words(block.ends));
    for (const found of block.found) {
      const name = aligners[found.by];
      const above = name.length > LONGEST_BESIDE || !hasConcepts;
      if (above) {
        const heading = Object.assign(add(add(table, "tr"), "th", "setting"), { colSpan: phones.length + 1 });
        add(heading, "span", "", name);
      }
      if (hasConcepts) line(above ? "its concepts" : name, above ? "under" : "", labelled(found.runs));
      if (found.ends) line("its words", "under", words(found.ends));
    }
  }

  function draw(row) {
    const item = add(list, "div", "utterance");
    const tint = (label) => `tint tint-${row.concepts.indexOf(label) % TINTS}`;
    const heading = add(item, "p", "caption");
    add(heading, "bdi", "id", row.id);
    if (row.text) add(heading, "bdi", "", row.text);
    if (row.translation) add(heading, "bdi", "note", row.translation);
    else row.concepts.forEach((name) => add(heading, "bdi", `chip ${tint(name)}`, name));
    const scroller = Object.assign(add(item, "div", "scroll"), { tabIndex: 0 });
    const tables = add(scroller, "div", "blocks");
    // The corpus's own phones come first.
    const blocks = row.blocks.toSorted((a, b) => Boolean(a.heard) - Boolean(b.heard));
    for (const block of blocks) drawBlock(add(tables, "table", "tracks"), block, tint, row.concepts.length > 0);
  }

  // What the filter can find in a row: `missed` for any aligner's error, `2-missed` for one's, and `differ`.
  function tagsOf(row) {
    const found = foundIn(row);
    const tags = found.flatMap(({ by, errors }) => errors.flatMap((name) => [name, `${by + 1}-${name}`]));
    const differ = new Set(found.map(({ runs, ends }) => JSON.stringify([runs, ends]))).size > 1;
    return new Set(differ ? [...tags, "differ"] : tags);
  }

  function offer(parent, value, text) {
    add(parent, "option", "", text).value = value;
  }

  const tags = new Map(rows.map((row) => [row, tagsOf(row)]));
  const present = new Set([...tags.values()].flatMap((some) => [...some]));
  function offerErrors(label, prefix) {
    const names = Object.keys(errors).filter((name) => present.has(prefix + name));
    if (!names.length) return;
    const group = Object.assign(add(error, "optgroup"), { label });
    for (const name of names) offer(group, prefix + name, prefix ? `${errors[name]}, by ${label}` : errors[name]);
  }
  if (present.has("differ")) offer(error, "differ", "aligners that disagree");
  offerErrors(aligners.length > 1 ? "any aligner" : aligners[0], "");
  if (aligners.length > 1) aligners.forEach((label, at) => offerErrors(label, `${at + 1}-`));
  const concepts = [...new Set(rows.flatMap((row) => row.concepts))].sort(new Intl.Collator().compare);
  for (const name of concepts) offer(concept, name, name);
  for (const select of [concept, error]) select.parentElement.hidden = select.options.length === 1;

  // Each part is searched without its spaces, so that phones are found however they are spaced.
  function distanceOf(row, wanted) {
    const texts = () => [row.id, row.text, row.translation, ...row.concepts, ...row.blocks.map((b) => b.phones)];
    row.keys ??= texts().map(unspaced).map((text) => [text, fold(text)]);
    return Math.min(...row.keys.map(([text, folded]) => distance(wanted, text, folded)));
  }

  const show = pager(list, root.querySelector(".more"), AT_ONCE, draw);
  const filter = onChange((typed, name, tag) => {
    let chosen = rows.filter((row) => (!name || row.concepts.includes(name)) && (!tag || tags.get(row).has(tag)));
    if (typed) {
      const wanted = searchFor(unspaced(typed));
      chosen = ranked(chosen, (row) => (row.id === typed ? -1 : distanceOf(row, wanted)));
    }
    show(chosen);
    root.querySelector("output").value = counted(chosen.length, "utterance");
  });
  address.bind(search, "utterance");
  address.bind(concept, "concept");
  address.bind(error, "with");
  address.watch(() => filter(search.value.trim(), concept.value, error.value));
}
