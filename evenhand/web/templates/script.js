"use strict";
const find = (selector) => document.querySelector(selector);

function vote(ballot, key) {
  const { most, least } = ballot.elements;
  const clear = () => [...most, ...least].forEach((radio) => (radio.checked = false));
  const letter = (most[key - 1] ?? [...most].find((radio) => radio.value === key.toUpperCase()))?.value;
  if (key === "Escape") {
    clear();
    find("#unsent").hidden = true;
    document.activeElement.blur();
  } else if (key === "?") find("#panel").toggleAttribute("open");
  else if (key === "Enter") ballot.requestSubmit();
  else if (!letter) return false;
  else if (most.value && !least.value && letter !== most.value) least.value = letter;
  else {
    clear();
    most.value = letter;
  }
  return true;
}

// Follows a link for an arrow key, unless that would lose picks that are not on the record.
function turnPage(link) {
  const isUnsent = (radio) => !radio.defaultChecked || "refused" in radio.form.dataset;
  if ([...document.querySelectorAll("#ballot :checked")].some(isUnsent)) find("#unsent").hidden = false;
  else link.click();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const typing = target.matches("input:not([type=radio]), select, textarea");
  const activating = key === "Enter" && target.matches("a, summary, button");
  // An arrow moves among radio buttons, and selects text with Shift. Held down, it must not run through pages.
  const moving = key.startsWith("Arrow") && (target.matches("input") || event.shiftKey || event.repeat);
  if (typing || activating || moving || event.ctrlKey || event.metaKey || event.altKey) return;
  const link = find({ ArrowLeft: "a[rel=prev]", ArrowRight: "a[rel=next]" }[key] ?? ":not(*)");
  const search = key === "/" && find("input[type=search]");
  if (link) turnPage(link);
  else if (search) search.focus();
  else if (!(find("#ballot") && vote(find("#ballot"), key))) return;
  event.preventDefault();
});

if (find("[data-address]")) history.replaceState(null, "", find("[data-address]").dataset.address);

const openTarget = () => location.hash && document.getElementById(location.hash.slice(1))?.setAttribute("open", "");
addEventListener("hashchange", openTarget);
openTarget();

// A page of the viewer's, or null if it does not answer. The reader is then told.
async function load(address, options) {
  const response = await fetch(address, options).catch(() => null);
  const page = response && new DOMParser().parseFromString(await response.text(), "text/html");
  const answered = Boolean(page?.querySelector("main"));
  find("#stopped").hidden = answered;
  return answered ? { page, address: response.url } : null;
}

async function follow() {
  const fresh = document.hidden ? null : (await load(location.href))?.page.querySelector("#live");
  if (fresh && fresh.innerHTML !== find("#live").innerHTML) find("#live").replaceWith(fresh);
  setTimeout(follow, 2000);
}
if (find("#live")) setTimeout(follow, 2000);
