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
  const [before, after] = ["(?:^|[^\\p{L}\\p{M}])", `${gap}(?![\\p{L}\\p{M}])`];
  return {
    unified: unify(typed),
    folded,
    anywhere: new RegExp(pattern, "u"),
    atStart: new RegExp(before + pattern, "u"),
    asWord: new RegExp(before + pattern + after, "u"),
  };
}

const NO_MATCH = Infinity;

// How well a text matches, from 0 for the very same.
function distance(search, text, folded) {
  if (!search.anywhere.test(folded)) return NO_MATCH;
  if (folded === search.folded) return unify(text) === search.unified ? 0 : 1;
  if (search.asWord.test(folded)) return 2;
  return search.atStart.test(folded) ? 3 : 4;
}

// The items that match, the best first, and otherwise in their order.
function ranked(items, distanceOf) {
  const found = items.map((item) => [distanceOf(item), item]).filter(([far]) => far !== NO_MATCH);
  return found.sort((a, b) => a[0] - b[0]).map(([, item]) => item);
}

// Spaces do not count, since a word may be written as its phones with spaces between them.
const unspaced = (text) => text.replace(/\s+/g, "");

// A headword or gloss comes before another form or translation that matches as well.
function findEntries(entries, typed) {
  if (!typed.trim()) return entries;
  const [inForms, inGlosses] = [searchFor(unspaced(typed)), searchFor(typed.trim().replace(/\s+/g, " "))];
  const keyed = (texts) => texts.map((text) => [text, fold(text)]);
  const nearest = (search, keys) =>
    keys.reduce((least, [text, folded], at) => Math.min(least, distance(search, text, folded) + (at ? 0.5 : 0)), NO_MATCH);
  return ranked(entries, (entry) => {
    entry.formKeys ??= keyed([entry.headword, ...entry.forms.map(([form]) => form)].map(unspaced));
    entry.glossKeys ??= keyed([entry.gloss ?? "", ...entry.translations.map(([translation]) => translation)]);
    return Math.min(nearest(inForms, entry.formKeys), nearest(inGlosses, entry.glossKeys));
  });
}

const searchesFor = (typed) => typed.split(/\s+/).filter(Boolean).map(searchFor);

// The sentences that have every word typed. Those with the very words come first, then those with them in that order.
function findSentences(sentences, typed, words) {
  const searches = searchesFor(typed);
  if (!searches.length) return sentences;
  const phrase = searchFor(typed.trim().replace(/\s+/g, " "));
  for (const word of words) {
    word.key ??= fold(`${unspaced(word.form)}\n${word.gloss ?? ""}`);
    word.isExact = [unspaced(word.form), word.gloss ?? ""].some(
      (text) => phrase.asWord.test(word.key) && unify(text) === phrase.unified,
    );
  }
  return ranked(sentences, (sentence) => {
    sentence.key ??= [
      fold([sentence.text, sentence.translation].join("\n")),
      ...sentence.tokens.map(([word]) => words[word].key),
    ].join("\n");
    if (!searches.every((search) => search.anywhere.test(sentence.key))) return sentence.id === typed.trim() ? 0 : NO_MATCH;
    if (sentence.tokens.some(([word]) => words[word].isExact)) return 0;
    if (phrase.asWord.test(sentence.key)) return 1;
    return searches.every((search) => search.asWord.test(sentence.key)) ? 2 : 3;
  });
}
