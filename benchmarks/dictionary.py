"""`python -m benchmarks.dictionary`: dictionary.html with 20,000 entries and 50,000 sentences, in Chromium.

The corpus is random, with Zipf's frequencies. Times are the CPU time of the page's thread, with layout.
"""

import random
import shutil
import tempfile
import time
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from phonvis.lexicon.draft import Draft, DraftEntry, Sentence, Token
from phonvis.report.dictionary import write_dictionary

ENTRIES = 20_000
SENTENCES = 50_000
WORDS_IN_A_SENTENCE = 8
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def generate() -> Draft:
    chance = random.Random(0)

    def word(vowels: str) -> str:
        return "".join(
            chance.choice("bdklmnstw") + chance.choice(vowels) for _ in range(chance.randint(2, 4))
        )

    entries = [DraftEntry(word("aáeɛiíoɔu"), word("aeéiou"), 1 - n / ENTRIES) for n in range(ENTRIES)]
    for entry in entries:
        entry.forms = [(prefix + entry.headword, 1) for prefix in ("", "ba", "mí")]
        entry.translations = [(f"{entry.gloss}{ending}", 1) for ending in ("", "s")]
    weights, sentences = list(accumulate(1 / rank for rank in range(1, ENTRIES + 1))), []
    for number in range(SENTENCES):
        chosen = chance.choices(range(ENTRIES), cum_weights=weights, k=WORDS_IN_A_SENTENCE)
        tokens = [Token(chance.choice(entries[n].forms)[0], entries[n].gloss, 0.8, entry=n) for n in chosen]
        for place, n in enumerate(chosen):
            entries[n].occurrences.append((number, place))
        text, translation = " ".join(t.form for t in tokens), " ".join(str(t.gloss) for t in tokens)
        sentences.append(
            Sentence(f"s{number}", f"text {number // 500}", f"{text}.", translation, tokens=tokens)
        )
    return Draft("benchmark", entries, sentences)


def steps(page: Page, path: Path, commonest: DraftEntry) -> dict[str, Callable[[], object]]:
    def search(typed: str) -> Callable[[], object]:
        return lambda: page.locator("input[type=search]:visible").fill(typed)

    sentences = len({number for number, _ in commonest.occurrences})
    return {
        "open the page": lambda: page.goto(path.as_uri()),
        "first search of the entries": search("ba"),
        "a later one": search("a"),
        "move the minimum confidence": lambda: page.locator("input[type=range]").fill("50"),
        "sort by word": lambda: page.locator(".lexicon select").select_option("word"),
        "search a whole word": search(commonest.headword),
        f"open an entry of {sentences:,} sentences": lambda: page.locator(".entries a").first.click(),
        "show more of them": lambda: page.locator(".entry .more").click(),
        "open the texts": lambda: page.locator("nav a").last.click(),
        "first search of the texts": search("ba"),
        "a later one, of two words": search("ba mi"),
    }


def main() -> None:
    draft = generate()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path, started = Path(folder) / "dictionary.html", time.process_time()
        write_dictionary(draft, path)
        print(f"{time.process_time() - started:6.2f} s  write {path.stat().st_size / 1e6:.0f} MB")
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        page.goto(Path(folder).as_uri())  # A page's counters start again when it leaves about:blank.
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})

        def seconds_so_far() -> float:
            page.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")
            metrics = session.send("Performance.getMetrics")["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

        before = 0.0
        for name, step in steps(page, path, draft.entries[0]).items():
            step()
            now = seconds_so_far()
            print(f"{now - before:6.2f} s  {name}")
            before = now


if __name__ == "__main__":
    main()
