// A list narrows as its filters are typed. What is typed stays out of the address, and so out of the history.

import { NO_ANSWER } from "./requests.js";

const TYPING_PAUSE_MS = 150;
const form = document.querySelector("[data-filters]");
let timer;
let latest = 0;

async function refresh() {
  const mine = ++latest;
  const url = `${form.getAttribute("action")}?${new URLSearchParams(new FormData(form))}`;
  const html = await fetch(url).then((response) => response.text(), () => null);
  if (mine !== latest) return;
  if (html === null) return document.getElementById("tally").replaceChildren(NO_ANSWER);
  const page = new DOMParser().parseFromString(html, "text/html");
  const results = page.querySelector("[data-address]");
  if (!results) return location.reload();

  history.replaceState(null, "", results.dataset.address);
  for (const part of document.querySelectorAll("[data-live]")) {
    part.replaceChildren(...page.getElementById(part.id).childNodes);
  }
}

form?.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(refresh, TYPING_PAUSE_MS);
});
form?.addEventListener("submit", (event) => {
  event.preventDefault();
  refresh();
});
