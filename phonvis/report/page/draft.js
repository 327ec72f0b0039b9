// Unpacks what dictionary_data.py wrote.

function readDraft(script) {
  const data = JSON.parse(script.textContent);
  const sentences = data.sentences.map(([id, document, speaker, text, translation, recognized, clip, isMissing, tokens]) => (
    { id, document: data.documents[document], speaker, text, translation, recognized, clip, isMissing, tokens }
  ));
  // An address names an entry by its headword and gloss, so a link leads to the same one in a later draft.
  const named = new Map();
  const entries = data.entries.map(([headword, gloss, confidence, count, forms, translations, sentenceCount, examples]) => {
    const name = [headword, gloss].filter(Boolean).join(":") || "?";
    let key = name;
    for (let copy = 2; named.has(key); copy++) key = `${name}:${copy}`;
    const entry = { key, headword, gloss, confidence, count, forms, translations, sentenceCount };
    entry.sentences = examples.map((number) => sentences[number]);
    named.set(key, entry);
    return entry;
  });
  const words = data.words.map(([form, gloss, entry]) => ({ form, gloss, entry: entries[entry] }));
  return { ...data, sentences, entries, named, words };
}

// A sentence's words. `start` and `end` are milliseconds in its clip, where they are known.
const tokensOf = (draft, sentence) =>
  sentence.tokens.map(([word, confidence, start, end]) => ({ ...draft.words[word], confidence, start, end }));
