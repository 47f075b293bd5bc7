"use strict";

const collator = new Intl.Collator(undefined, { numeric: true });

function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const numeric = !header.classList.contains("text");
  const was = header.getAttribute("aria-sort");
  const descending = was ? was === "ascending" : numeric;
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");

  const sign = descending ? -1 : 1;
  const keyOf = (cell) => (numeric ? Number(cell.dataset.key) : cell.textContent);
  const compare = numeric
    ? // What could not be measured goes last, either way.
      (a, b) => Number.isNaN(a) - Number.isNaN(b) || sign * (a - b) || 0
    : (a, b) => sign * collator.compare(a, b);
  const rows = Array.from(body.rows, (row) => [keyOf(row.cells[header.cellIndex]), row]);
  body.append(...rows.sort((a, b) => compare(a[0], b[0])).map(([, row]) => row));
}

function search(box, query) {
  const rows = Array.from(box.querySelector("tbody").rows);
  const words = query.toLowerCase().split(/\s+/);
  for (const row of rows) {
    const names = Array.from(row.querySelectorAll(".text"), (cell) => cell.textContent);
    const text = names.join("\n").toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
  const found = rows.filter((row) => !row.hidden).length;
  const output = box.querySelector("output");
  output.value = `${query.trim() ? `${found} of ` : ""}${rows.length} ${output.dataset.label}`;
}

function showAspect(chosen) {
  document.querySelectorAll(".aspect").forEach((aspect, index) => {
    aspect.hidden = index !== chosen;
    tabs[index].setAttribute("aria-pressed", index === chosen);
  });
}

for (const box of document.querySelectorAll(".table")) {
  for (const header of box.querySelectorAll("th")) {
    header.addEventListener("click", () => sortBy(header));
  }
  box.querySelector("input")?.addEventListener("input", (event) => search(box, event.target.value));
}

const tabs = document.querySelectorAll(".tabs button");
tabs.forEach((tab, index) => tab.addEventListener("click", () => showAspect(index)));
if (tabs.length) showAspect(0);

document.getElementById("theme").addEventListener("click", () => {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
});

for (const control of document.querySelectorAll(".tools, .tabs, #theme")) control.hidden = false;
