// The page works without this. It adds local times, and refreshes that keep focus and selection.
const REFRESH_MS = 2000;
const main = () => document.querySelector("main");

function showLocalTimes(root) {
  const style = { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" };
  for (const time of root.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString([], style);
  }
}

function replaceWhatDiffers(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  const alike =
    shown.cloneNode().isEqualNode(fresh.cloneNode()) &&
    shown.childNodes.length === fresh.childNodes.length;
  if (!alike) return shown.replaceWith(fresh);
  [...fresh.childNodes].forEach((child, at) => replaceWhatDiffers(shown.childNodes[at], child));
}

async function refresh() {
  const answer = await fetch(location.pathname, {
    headers: { Accept: "text/html" },
    signal: AbortSignal.timeout(30_000),
  });
  if (!answer.ok) throw new Error(answer.statusText);
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  showLocalTimes(page);
  replaceWhatDiffers(main(), page.querySelector("main"));
}

async function followActiveRuns() {
  while (main().hasAttribute("data-active")) {
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
    if (document.hidden) continue; // each look is a billed request
    document.getElementById("stale").hidden = await refresh().then(() => true, () => false);
  }
}

// At cloudfunctions.net/NAME the server cannot see the prefix, and relative links would lose it.
if (document.body.hasAttribute("data-home") && !location.pathname.endsWith("/")) {
  history.replaceState(null, "", `${location.pathname}/${location.hash}`);
}
showLocalTimes(document);
followActiveRuns();
