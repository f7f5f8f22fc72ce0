// The week grid. The text beside each day is what is saved; the grid shows it and writes it.

import { DAY, clock, describe, merged, minutesWithin, without } from "./ranges.js";
import { clearProblem, element, post, showProblem } from "./requests.js";

const CELL = 30;
const COLUMNS = DAY / CELL;
const HOLIDAY = 7;

const form = document.getElementById("schedule");
const rows = [...form.querySelectorAll("[data-day]")];
const inputs = rows.map((row) => row.querySelector("input"));
let week = rows.map((row) => JSON.parse(row.dataset.ranges));
let stroke = null;

const cells = rows.map((row, day) => {
  const made = Array.from({ length: COLUMNS }, (_, column) => {
    const ariaLabel = `${row.querySelector("label").textContent} ${clock(column * CELL)}`;
    return Object.assign(element("span", { role: "checkbox", ariaLabel, title: ariaLabel, tabIndex: -1 }), { day, column });
  });
  row.querySelector(".cells").append(...made);
  return made;
});
let tabStop = cells[0][(8 * 60) / CELL];
tabStop.tabIndex = 0;

const eveOf = (day) => (day + 6) % 7;
const aDayEarlier = ([start, end]) => [start - DAY, end - DAY];

function draw() {
  for (const cell of cells.flat()) {
    const night = cell.day === HOLIDAY ? [] : week[eveOf(cell.day)].map(aDayEarlier);
    const minutes = minutesWithin([...night, ...week[cell.day]], cell.column * CELL, (cell.column + 1) * CELL);
    cell.ariaChecked = minutes === CELL ? "true" : minutes ? "mixed" : "false";
  }
}

function change(next) {
  next.forEach((ranges, day) => {
    if (describe(ranges) !== describe(week[day])) inputs[day].value = describe(ranges);
  });
  week = next;
  draw();
}

// The week with the block between two cells marked or cleared.
function painted(before, first, last, on) {
  const next = structuredClone(before);
  const [from, to] = [Math.min(first.column, last.column) * CELL, (Math.max(first.column, last.column) + 1) * CELL];
  for (let day = Math.min(first.day, last.day); day <= Math.max(first.day, last.day); day++) {
    next[day] = on ? merged([...next[day], [from, to]]) : without(next[day], from, to);
    if (!on && day !== HOLIDAY) next[eveOf(day)] = without(next[eveOf(day)], DAY + from, DAY + to);
  }
  // What is left of a night that has lost its evening belongs to the morning after. No day follows "Holidays".
  return next.map((ranges, day) => {
    const morning = day === HOLIDAY ? [] : next[eveOf(day)].filter(([start]) => start >= DAY).map(aDayEarlier);
    const own = ranges.filter(([start]) => start < DAY);
    return morning.length ? merged([...morning, ...own]) : own;
  });
}

function moveTo(cell) {
  tabStop.tabIndex = -1;
  tabStop = cell;
  cell.tabIndex = 0;
}

const isCell = (target) => target?.column !== undefined;

form.addEventListener("pointerdown", ({ target, button }) => {
  if (!isCell(target) || button !== 0) return;
  moveTo(target);
  stroke = { before: week, first: target, on: target.ariaChecked !== "true" };
  change(painted(week, target, target, stroke.on));
});
addEventListener("pointermove", ({ clientX, clientY }) => {
  const cell = stroke && document.elementFromPoint(clientX, clientY);
  if (isCell(cell)) change(painted(stroke.before, stroke.first, cell, stroke.on));
});
addEventListener("pointerup", () => (stroke = null));
addEventListener("pointercancel", () => {
  if (stroke) change(stroke.before); // It was the start of a scroll.
  stroke = null;
});

form.addEventListener("keydown", (event) => {
  const cell = event.target;
  if (!isCell(cell)) return;
  const step = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
  if (!step && event.key !== " ") return;
  event.preventDefault();
  if (!step) return change(painted(week, cell, cell, cell.ariaChecked !== "true"));
  const next = cells[cell.day + step[0]]?.[cell.column + step[1]];
  if (!next) return;
  if (event.shiftKey) change(painted(week, next, next, cell.ariaChecked === "true"));
  moveTo(next);
  next.focus();
});

async function readTyped() {
  const typed = () => inputs.map((input) => input.value).join("\n");
  const asked = typed();
  try {
    const hours = await post(form.dataset.reads, new FormData(form));
    if (typed() !== asked) return readTyped();
    week = rows.map((row) => hours[row.dataset.day]);
    clearProblem(form);
    draw();
  } catch (error) {
    showProblem(form, error);
  }
}

for (const input of inputs) input.addEventListener("change", readTyped);
document.getElementById("copy-monday").addEventListener("click", () => {
  for (const input of inputs.slice(1, 5)) input.value = inputs[0].value;
  readTyped();
});
document.getElementById("clear-week").addEventListener("click", () => {
  for (const input of inputs) input.value = "";
  readTyped();
});
draw();
