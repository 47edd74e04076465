"use strict";
const find = (selector) => document.querySelector(selector);

function vote(ballot, key) {
  const { most, least } = ballot.elements;
  const clear = () => [...most, ...least].forEach((radio) => (radio.checked = false));
  const letter = (most[key - 1] ?? [...most].find((radio) => radio.value === key.toUpperCase()))?.value;
  if (key === "Escape") clear();
  else if (key === "?") find("#panel").toggleAttribute("open");
  else if (key === "Enter") ballot.requestSubmit();
  else if (!letter) return false;
  else if (most.value && !least.value && letter !== most.value) least.value = letter;
  else {
    clear();
    most.value = letter;
  }
  return true;
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const typing = target.matches("input:not([type=radio]), select");
  const activating = key === "Enter" && target.matches("a, summary, button");
  if (typing || activating || event.ctrlKey || event.metaKey || event.altKey) return;
  const link = find({ ArrowLeft: "a[rel=prev]", ArrowRight: "a[rel=next]" }[key] ?? ":not(*)");
  const search = key === "/" && find("input[type=search]");
  if (link) link.click();
  else if (search) search.focus();
  else if (!(find("#ballot") && vote(find("#ballot"), key))) return;
  event.preventDefault();
});

if (find("#ballot")) history.replaceState(null, "", find("#ballot").dataset.address);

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
