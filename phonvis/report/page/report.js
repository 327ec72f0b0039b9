"use strict";

// The contents: a row of sections, and under it the headings of the section in view.
{
  const contents = document.querySelector(".contents");
  const sections = [...document.querySelectorAll(".part")];
  const headingsOf = (section) => [...section.querySelectorAll(".heading h3")];
  for (const section of sections) headingsOf(section).forEach((one, at) => (one.id = `${section.id}-${at + 1}`));

  function list(row, targets, nameOf) {
    row.replaceChildren();
    for (const target of targets) {
      const link = address.anchor(add(row, "a", "", nameOf(target)), { at: target.id });
      link.dataset.at = target.id;
      // If the address names this place already, a click does not change it.
      link.addEventListener("click", () => address.get("at") === target.id && target.scrollIntoView());
    }
  }

  // Marks the link of the last target that has reached the top, and returns that target.
  function mark(row, targets) {
    const line = contents.offsetHeight + 48;
    const current = targets.findLast((target) => target.getBoundingClientRect().top <= line) ?? targets[0];
    for (const link of row.children) {
      const here = link.dataset.at === current.id;
      if (here && !link.ariaCurrent) row.scrollLeft = link.offsetLeft - 40;
      link.ariaCurrent = here ? "location" : null;
    }
    return current;
  }

  const [sectionRow, headingRow] = contents.children;
  list(sectionRow, sections, (section) => section.querySelector("h2").textContent);
  let inView = null;
  function follow() {
    const section = mark(sectionRow, sections);
    if (section !== inView) list(headingRow, headingsOf(section), (one) => one.textContent.split(":")[0]);
    inView = section;
    mark(headingRow, headingsOf(section));
  }
  addEventListener("scroll", follow, { passive: true });

  const goTo = onChange((place) => document.getElementById(place)?.scrollIntoView());
  address.watch(() => {
    goTo(address.get("at"));
    follow();
  });
}

// Boxes that find the rows of a table by their labels.
document.querySelectorAll(".row-search").forEach((input, number) => {
  const root = input.closest(".exhibit");
  const rows = [...root.querySelectorAll("tbody tr")];
  const key = `rows${number + 1}`;
  address.bind(input, key);
  address.watch(() => {
    const wanted = searchFor(input.value.trim()).anywhere;
    for (const row of rows) row.hidden = !wanted.test(fold(row.cells[0].textContent));
    root.querySelector("output").value = counted(rows.filter((row) => !row.hidden).length, "row");
  });
});
