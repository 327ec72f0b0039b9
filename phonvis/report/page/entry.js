// One entry: as an item of the list, and opened with its sentences.

const SENTENCES_AT_FIRST = 25;

function drawHeadword(parent, draft, entry) {
  if (entry.headword) addText(parent, "span", "headword", entry.headword, draft.language);
  parent.append(" ");
  if (entry.gloss) addText(parent, "span", "meaning", entry.gloss, draft.glossLanguage);
}

// Plays the entry's best example that has times.
function addEntrySound(parent, draft, entry) {
  for (const sentence of entry.sentences) {
    const token = sentence.clip && tokensOf(draft, sentence).find((one) => one.entry === entry && one.start !== undefined);
    if (token) {
      const label = `Play ${token.form || `the word for ${entry.gloss}`}`;
      return player.button(parent, "play", label, sentence.clip, token.start, token.end);
    }
  }
}

const hasConfidence = (entry) => Boolean(entry.gloss || entry.confidence);

function drawListed(list, draft, { entry, variant }, changes) {
  const item = add(list, "li");
  const link = address.anchor(add(item, "a"), changes);
  link.dataset.entry = entry.key;
  const names = add(link, "span", "names");
  drawHeadword(names, draft, entry);
  if (variant) add(add(names, "span", "note also", " also "), "bdi", "", variant);
  add(add(link, "span", "count", entry.count.toLocaleString("en")), "span", "unseen", " times, ");
  if (hasConfidence(entry)) {
    const confidence = add(link, "span", "confidence", `${entry.confidence}%`);
    confidence.style.setProperty("--share", `${entry.confidence}%`);
    add(confidence, "span", "unseen", " confidence");
  }
  addEntrySound(item, draft, entry);
}

// `links` are drawSentence's entryLink and textLink.
function drawEntry(parent, draft, entry, links) {
  const top = add(parent, "div", "entry-top");
  drawHeadword(add(top, "h2"), draft, entry);
  addEntrySound(top, draft, entry);

  const facts = add(parent, "dl", "facts");
  function fact(name, text = "") {
    add(facts, "dt", "", name);
    return add(facts, "dd", "", text);
  }
  if (hasConfidence(entry)) fact("Confidence", `${entry.confidence}%`);
  fact("Found", entry.count ? counted(entry.count, "time") : "in none of the sentences");
  for (const [name, items, language] of [
    ["Forms", entry.forms, draft.language],
    ["Translated as", entry.translations, draft.glossLanguage],
  ]) {
    const cell = items.length ? fact(name) : null;
    for (const [text, count] of items) {
      const item = add(cell, "span", "variant");
      addText(item, "bdi", "", text === "NULL" ? "nothing" : text, language);
      add(item, "small", "", ` ${count.toLocaleString("en")}`);
      cell.append(" ");
    }
  }

  if (!entry.sentenceCount) return;
  const all = counted(entry.sentenceCount, "sentence");
  add(parent, "h3", "", entry.sentences.length < entry.sentenceCount ? `${entry.sentences.length} of its ${all}` : all);
  const list = add(parent, "ol", "sentences");
  const more = Object.assign(add(parent, "button", "more", "Show more sentences"), { type: "button" });
  const translations = new Set(entry.translations.map(([text]) => unify(text)));
  const options = { ...links, marks: (token) => token.entry === entry, stresses: (word) => translations.has(unify(word)) };
  pager(list, more, SENTENCES_AT_FIRST, (sentence) => drawSentence(list, draft, sentence, options))(entry.sentences, entry.shown);
}
