// The correction page is replaced in place, so that the scroll position, the focus and any typing stay.
let latest = 0;
async function replaceMain(address, options) {
  const [number, sent] = [++latest, options?.body.has("High") || options?.body.has("Low") ? null : options?.body];
  const loaded = await load(address, options);
  if (!loaded || number !== latest) return;
  const [main, focused, top] = [loaded.page.querySelector("main"), document.activeElement.id, scrollY];
  if (options || main.querySelector("#working")?.textContent !== find("#working")?.textContent) {
    const [typed, box] = [find("#feedback"), main.querySelector("#feedback")];
    const wasSent = sent && !sent.has("action") && sent.get("feedback") === typed?.value;
    if (box && typed && typed.value !== typed.defaultValue && !wasSent) box.value = typed.value;
    main.querySelector("[autofocus]")?.removeAttribute("autofocus");
    find("main").replaceWith(main);
    history.replaceState(null, "", loaded.address);
    (document.getElementById(focused) ?? find("#feedback"))?.focus({ preventScroll: true });
    scrollTo(0, top);
  }
  waitForWork();
}

function waitForWork() {
  const number = latest;
  if (find("#working")) setTimeout(() => number === latest && replaceMain(location.href), 400);
}
waitForWork();

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (!form.matches("[data-in-place]")) return;
  event.preventDefault();
  replaceMain(form.getAttribute("action"), { method: "POST", body: new URLSearchParams(new FormData(form, submitter)) });
});
