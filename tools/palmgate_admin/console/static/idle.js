// Takes the page off the screen once the site has locked or the console has stopped.

import { NO_ANSWER, element, post } from "./requests.js";

const PULSE_MS = 5000;
const url = document.body.dataset.pulse;
let wasUsed = false;

async function pulse(isSecondTry = false) {
  const asked = wasUsed ? post(url) : fetch(url).then((response) => response.json());
  wasUsed = false;
  try {
    if ((await asked).locked) return location.reload();
    setTimeout(pulse, PULSE_MS);
  } catch {
    // A browser drops requests when a link is followed or a download begins.
    if (!isSecondTry) return setTimeout(pulse, PULSE_MS / 5, true);
    dispatchEvent(new Event("stopped"));
    const words = element("div", { className: "card stack" }, element("h1", {}, "The console has stopped"), NO_ANSWER);
    document.body.replaceChildren(element("main", { className: "gate" }, words));
  }
}

if (url) {
  for (const kind of ["pointerdown", "keydown", "wheel"]) {
    addEventListener(kind, () => (wasUsed = true), { passive: true });
  }
  setTimeout(pulse, PULSE_MS);
}

// The Back button must not bring back a page from before the lock.
addEventListener("pageshow", (event) => event.persisted && location.reload());
