// The overview reloads its own address, which must name the run in the header, and not whichever is the latest.
if (find("#live")?.dataset.address) history.replaceState(null, "", find("#live").dataset.address);
