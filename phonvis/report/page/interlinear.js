// A sentence as interlinear lines: each word above its gloss, and the translation below.

const DOUBTFUL_BELOW = 50; // Percent.

// Text of the corpus, which runs in its own direction.
function addText(parent, tag, className, text, language) {
  return Object.assign(add(parent, tag, className, text), { dir: "auto", lang: language });
}

// `options.marks(token)` says which words to mark, and `options.stresses(word)` which of the translation.
// `options.entryLink(entry)` and `options.textLink(sentence)` give the changes of address that open them.
function drawSentence(parent, draft, sentence, options) {
  const item = add(parent, "li", "sentence");
  const tokens = tokensOf(draft, sentence);
  if (sentence.clip) player.button(item, "play", "Play the sentence", sentence.clip);
  const lines = add(item, "div", "lines");
  if (sentence.text && sentence.text !== tokens.map((token) => token.form).join(" ")) {
    addText(lines, "p", "written", sentence.text, draft.language);
  }
  // The line takes its direction from the forms, since the glosses have their own.
  const line = Object.assign(add(lines, "p", "interlinear"), { dir: "auto" });
  for (const token of tokens) drawWord(line, draft, sentence, token, options);
  if (sentence.translation) {
    const translation = addText(lines, "p", "translation", "", draft.glossLanguage);
    for (const piece of sentence.translation.split(/([\p{L}\p{M}\p{N}]+)/u)) {
      if (piece && options.stresses(piece)) add(translation, "b", "", piece);
      else translation.append(piece);
    }
  }
  drawSource(add(lines, "p", "source"), draft, sentence, options);
  return item;
}

function drawWord(line, draft, sentence, token, options) {
  const isTimed = token.start !== undefined;
  const word = add(line, options.marks(token) ? "mark" : "span", "word");
  line.append(" "); // For copying, and for screen readers.
  // A click on a form plays it, if it can. Its gloss then leads to the entry.
  const toEntry = () => (token.entry ? address.anchor(add(word, "a"), options.entryLink(token.entry)) : word);
  const label = `Play ${token.form || `the word for ${token.gloss}`}`;
  const form = isTimed ? player.button(word, "form", label, sentence.clip, token.start, token.end) : null;
  const holder = toEntry();
  Object.assign(form ?? add(holder, "span", "form"), { textContent: token.form || "♪", lang: draft.language });
  if (token.gloss) {
    const isDoubtful = draft.confidence === "chance" && token.confidence < DOUBTFUL_BELOW;
    addText(holder, "span", isDoubtful ? "gloss doubtful" : "gloss", token.gloss, draft.glossLanguage);
  } else if (isTimed && token.entry) {
    add(holder, "span", "gloss", "…");
    holder.setAttribute("aria-label", `The entry of ${token.form}`);
  }
}

function drawSource(source, draft, sentence, options) {
  const place = options.textLink ? address.anchor(add(source, "a"), options.textLink(sentence)) : add(source, "span");
  if (draft.documents.length > 1 && !sentence.id.includes(sentence.document)) {
    add(place, "bdi", "", sentence.document);
    place.append(", ");
  }
  add(place, "bdi", "", sentence.id);
  if (sentence.speaker) add(source, "bdi", "", sentence.speaker);
  if (sentence.recognized) add(source, "span", "badge recognized", "written down by the computer");
  if (sentence.isMissing) add(source, "span", "badge", "recording missing");
}
