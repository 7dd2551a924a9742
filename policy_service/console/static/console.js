// Every page works without this. It adds local times, live regions, copying and one-time links.
"use strict";

const REFRESH_MS = 2500;
const clock = { hour: "2-digit", minute: "2-digit", second: "2-digit" };
const today = new Intl.DateTimeFormat(undefined, clock);
const otherDay = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", ...clock });
const otherYear = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

function localizeTimes(root) {
  const now = new Date();
  for (const element of root.querySelectorAll("time")) {
    const moment = new Date(element.dateTime);
    let format = moment.getFullYear() === now.getFullYear() ? otherDay : otherYear;
    if (moment.toDateString() === now.toDateString()) format = today;
    element.textContent = format.format(moment);
    element.title = moment.toString();
  }
}

async function refresh() {
  const response = await fetch(location.href, {
    headers: { "x-refresh": "1" },
    signal: AbortSignal.timeout(10_000),
  });
  if (response.redirected) return location.reload(); // The session has ended.
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  localizeTimes(fresh);
  for (const region of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(region.id);
    const inUse = region.querySelector(":popover-open, :focus-visible, :active, button:hover");
    if (next && !inUse && !next.isEqualNode(region)) region.replaceWith(next);
  }
}

async function keepLive() {
  if (!document.hidden) {
    const failed = await refresh().then(() => false, () => true);
    document.getElementById("offline").hidden = !failed;
  }
  setTimeout(keepLive, REFRESH_MS);
}

function followLink() {
  const form = document.getElementById("sign-in");
  if (!form || !location.hash.startsWith("#sg_link_")) return;
  form.elements.key.type = "hidden"; // This stops the browser from offering to save it.
  form.elements.key.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  form.submit();
}

document.addEventListener("click", async ({ target }) => {
  const source = target.dataset?.copy && document.getElementById(target.dataset.copy);
  if (!source) return;
  getSelection().selectAllChildren(source);
  await navigator.clipboard.writeText(source.textContent);
  target.textContent = "Copied";
});
addEventListener("hashchange", followLink);

localizeTimes(document);
followLink();
const current = document.querySelector(".side [aria-current]");
if (current) current.parentElement.scrollLeft = current.offsetLeft - innerWidth / 3;
if (document.querySelector("main[data-refreshes]")) setTimeout(keepLive, REFRESH_MS);
