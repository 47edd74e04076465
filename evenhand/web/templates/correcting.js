// The correction page changes in place, a part at a time, so that its settings and any typing stay.
const sentFromHere = new Set();
let requests = Promise.resolve();
let pressed = null;
let nextPoll;

// One request at a time, so that moves arrive in order and no older reply replaces a newer one.
const inOrder = (request) => (requests = requests.then(request, request));

// A word that is replaced between the press and the release would lose its click.
document.addEventListener("pointerdown", ({ target }) => {
  if (!target.closest("[data-part] button")) return;
  pressed = new Promise((release) => {
    for (const name of ["pointerup", "pointercancel"]) addEventListener(name, () => setTimeout(release), { once: true });
    setTimeout(release, 2000);
  });
});

async function updateParts(address, options) {
  clearTimeout(nextPoll);
  const target = new URL(address, location.href);
  target.searchParams.set("in_place", "1");
  const loaded = await load(target, options);
  await pressed;
  if (!loaded) return false;
  const main = loaded.page.querySelector("main");
  if (main.querySelector("#correcting")) replaceParts(main);
  else if (main.querySelector("#rule-list")) location.assign(loaded.address);
  else throw new Error(main.querySelector("p:not([hidden])")?.textContent);
  return true;
}

function replaceParts(main) {
  const focused = document.activeElement.id;
  for (const part of main.querySelectorAll("[data-part]")) {
    const old = document.getElementById(part.id);
    if (old.outerHTML !== part.outerHTML) old.replaceWith(part);
  }
  if (document.activeElement === document.body) (document.getElementById(focused) ?? find("#feedback")).focus({ preventScroll: true });
  for (const { value } of document.querySelectorAll("[name=again]")) {
    if (sentFromHere.delete(value) && !find("#feedback").value) find("#feedback").value = value;
  }
  waitForWork();
}

function addNotice(sentence) {
  const notice = Object.assign(document.createElement("p"), { className: "notice text", textContent: sentence });
  find("#news")?.append(notice);
}

// Returns whether the viewer took the request. If it did not, the page says what became of the moves.
async function exchange(address, options) {
  try {
    if (await updateParts(address, options)) return true;
  } catch (error) {
    addNotice(error.message);
    waitForWork();
    return false;
  }
  if (find("#working button")) addNotice("The viewer has stopped. Any moves that it did not finish are saved, and are made when it starts again.");
  find("#working")?.remove();
  if (options) addNotice("The viewer did not confirm your last move. Check for it once the viewer runs again.");
  return false;
}

function waitForWork() {
  if (find("#working")) nextPoll = setTimeout(() => inOrder(() => exchange(location.href)), 400);
}
waitForWork();

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (!form.matches("[data-in-place]")) return;
  event.preventDefault();
  const [body, box] = [new URLSearchParams(new FormData(form, submitter)), find("#feedback")];
  const feedback = submitter?.name === "again" ? submitter.value : submitter?.name ? "" : box.value;
  if (feedback) sentFromHere.add(feedback);
  if (box && box.value === feedback) box.value = "";
  inOrder(async () => {
    // Undo, Keep and Done follow this page's earlier moves, which may have been answered only just now.
    if (body.has("action")) for (const name of ["turn", "after"]) body.set(name, form.elements[name].value);
    const wasTaken = await exchange(form.getAttribute("action"), { method: "POST", body });
    if (!wasTaken && feedback) box.value = `${feedback} ${box.value}`.trim();
  });
});
