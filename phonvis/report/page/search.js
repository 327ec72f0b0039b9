// Searching without accents or tones, and across letters that look alike.

const APOSTROPHES = /[’‘ʼʻʽʹ′`´ꞌꞋ]/g;
// Each letter, and the Greek, Cyrillic, Arabic or IPA ones that are typed for it.
const LOOK_ALIKES = {
  a: "аαɑ", c: "сϲ", e: "е", g: "ɡ", h: "һ", i: "іıιɩӏ", j: "ј", o: "оο", p: "р", s: "ѕ", x: "хχꭓ", y: "у",
  ɛ: "εєԑ", ə: "әǝ", ɔ: "ↄͻ", ŋ: "η", ɣ: "γ", ɸ: "φ", β: "ꞵ", ω: "ѡɷꞷ", σ: "ς", ʒ: "ӡ", ʔ: "ɂˀ", ʊ: "ʋυ",
  ae: "æӕ", oe: "œ", ss: "ß", ":": "ː꞉", "-": "‐–", "!": "ǃ", "|": "ǀ", "\u064a": "\u06cc", "\u0643": "\u06a9",
};
const LETTER_FOR = new Map(Object.entries(LOOK_ALIKES).flatMap(([letter, others]) => [...others].map((other) => [other, letter])));
const LOOK_ALIKE = new RegExp(`[${[...LETTER_FOR.keys()].join("")}]`, "gu");
// The vowel signs of Indic scripts are marks too, but they are letters of the word, and stay.
const ACCENTS = new RegExp(
  "[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\ufe20-\ufe2f" + // Accents.
    "\u02c6-\u02cf\u02e5-\u02eb\ua700-\ua71f\u0e48-\u0e4b\u0ec8-\u0ecb" + // Tones and stress.
    "\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670\u093c]", // Hebrew and Arabic points, and the nukta.
  "gu",
);
// A letter of an ordinary keyboard also finds these.
const ALSO_FINDS = { b: "ɓ", d: "ɗɖđð", e: "ɛə", h: "ħ", i: "ɨɪ", k: "ƙ", l: "łɬ", n: "ŋɲ", o: "ɔωø", u: "ʉʊ", y: "ƴ" };
// What a search may leave out: tone numbers, apostrophes, and the marks of length and of affixes.
const OPTIONAL = ["0-9", "'", ":", "\\-="];

// One way to write what looks the same. Accents are kept.
function unify(text) {
  const lower = text.replace(APOSTROPHES, "'").normalize("NFKD").toLowerCase();
  return lower.replace(/\p{Cf}/gu, "").replace(LOOK_ALIKE, (other) => LETTER_FOR.get(other));
}

const fold = (text) => unify(text).replace(ACCENTS, "");

// What was typed, ready to be compared with many texts. The patterns are for folded ones.
function searchFor(typed) {
  const folded = fold(typed);
  const optional = OPTIONAL.filter((signs) => !new RegExp(`[${signs}]`).test(folded));
  const gap = `[${optional.join("")}]*`;
  const letters = [...folded].map((letter) => `[\\u{${letter.codePointAt(0).toString(16)}}${ALSO_FINDS[letter] ?? ""}]`);
  const pattern = letters.join(gap);
  return { unified: unify(typed), folded, anywhere: new RegExp(pattern, "u"), everywhere: new RegExp(pattern + gap, "gu") };
}

const [SAME, SAME_BUT_ACCENTS, WHOLE_WORD, START_OF_WORD, INSIDE_WORD, NO_MATCH] = [0, 1, 2, 3, 4, Infinity];
const [ENDS_IN_LETTER, STARTS_WITH_LETTER] = [/[\p{L}\p{M}]$/u, /^[\p{L}\p{M}]/u];

// The best place at which a folded text has what is searched for.
function placeIn(search, folded) {
  if (!search.anywhere.test(folded)) return NO_MATCH;
  let best = INSIDE_WORD;
  for (const { 0: found, index } of folded.matchAll(search.everywhere)) {
    if (ENDS_IN_LETTER.test(folded.substring(index - 2, index))) continue; // A letter may take two units.
    if (!STARTS_WITH_LETTER.test(folded.substring(index + found.length, index + found.length + 2))) return WHOLE_WORD;
    best = START_OF_WORD;
  }
  return best;
}

// How well a text matches. The least is the best.
function distance(search, text, folded) {
  if (folded !== search.folded) return placeIn(search, folded);
  return unify(text) === search.unified ? SAME : SAME_BUT_ACCENTS;
}

// The items that match, the best first, and otherwise in their order.
function ranked(items, distanceOf) {
  const found = items.map((item) => [distanceOf(item), item]).filter(([far]) => far !== NO_MATCH);
  return found.sort((a, b) => a[0] - b[0]).map(([, item]) => item);
}

// Spaces do not count, since a word may be written as its phones with spaces between them.
const unspaced = (text) => text.replace(/\s+/g, "");

// What an entry is found by. Its headword and gloss come before another form or translation that matches as well.
function keysOf(entry) {
  const key = (text, isForm, isVariant) => {
    const compared = isForm ? unspaced(text) : text;
    return { text, compared, folded: fold(compared), isForm, isVariant };
  };
  return (entry.keys ??= [
    key(entry.headword, true, false),
    key(entry.gloss ?? "", false, false),
    ...entry.forms.filter(([form]) => form !== entry.headword).map(([form]) => key(form, true, true)),
    ...entry.translations.filter(([text]) => text !== entry.gloss && text !== "NULL").map(([text]) => key(text, false, true)),
  ]);
}

// Each entry that matches, with the `variant` that it was found by if that is not its headword or gloss.
function findEntries(entries, typed) {
  if (!typed.trim()) return entries.map((entry) => ({ entry }));
  const [inForms, inGlosses] = [searchFor(unspaced(typed)), phraseFor(typed)];
  const matches = entries.map((entry) => {
    let best = { far: NO_MATCH };
    for (const key of keysOf(entry)) {
      const far = distance(key.isForm ? inForms : inGlosses, key.compared, key.folded) + (key.isVariant ? 0.5 : 0);
      if (far < best.far) best = { far, entry, variant: key.isVariant ? key.text : "" };
    }
    return best;
  });
  return ranked(matches, (match) => match.far);
}

const phraseFor = (typed) => searchFor(typed.trim().replace(/\s+/g, " "));
const searchesFor = (typed) => typed.split(/\s+/).filter(Boolean).map(searchFor);

// The sentences that have every word typed. Those with that very word or phrase come first.
function findSentences(sentences, typed, words) {
  const searches = searchesFor(typed);
  if (!searches.length) return sentences;
  const [phrase, id] = [phraseFor(typed), typed.trim()];
  const isExact = words.map((word) => {
    word.key ??= fold(`${unspaced(word.form)}\n${word.gloss ?? ""}`);
    return placeIn(phrase, word.key) === WHOLE_WORD && [unspaced(word.form), word.gloss ?? ""].map(unify).includes(phrase.unified);
  });
  return ranked(sentences, (sentence) => {
    sentence.key ??= [fold(`${sentence.text}\n${sentence.translation}`), ...sentence.tokens.map(([word]) => words[word].key)].join("\n");
    if (sentence.id === id) return SAME;
    if (!searches.every((search) => search.anywhere.test(sentence.key))) return NO_MATCH;
    if (sentence.tokens.some(([word]) => isExact[word])) return SAME;
    if (searches.length > 1 && placeIn(phrase, sentence.key) === WHOLE_WORD) return SAME_BUT_ACCENTS;
    return Math.max(...searches.map((search) => placeIn(search, sentence.key)));
  });
}
