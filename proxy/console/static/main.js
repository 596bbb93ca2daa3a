// Polls the proxy and redraws the panels.
import { byId } from "./view.js";
import * as panels from "./panels.js";
import { offerKeyspaces } from "./plan.js";

const pollMilliseconds = 2000;
const keptPolls = 60;
// Rates and shares look back this many polls.
const recentPolls = 5;

const history = [];

function show(id, content) {
  const panel = byId(id);
  const selection = getSelection();
  const inUse = panel.querySelector(":focus-visible") || (!selection.isCollapsed && panel.contains(selection.anchorNode));
  if (!inUse) panel.replaceChildren(...[content ?? []].flat());
  panel.closest("section")?.toggleAttribute("hidden", !content);
}

function draw(now) {
  const restarted = history.length > 0 && panels.totals(now).count < panels.totals(history.at(-1)).count;
  history.splice(0, restarted ? history.length : history.length - keptPolls);
  history.push(now);
  const before = history.at(-1 - recentPolls) ?? history[0];
  byId("proxy").textContent = `${now.name} · topology revision ${now.revision}`;
  show("figures", panels.figures(now, before, history));
  show("rules", panels.rules(now, before));
  show("keyspaces", panels.keyspaces(now, before));
  show("workflows", panels.workflows(now));
  show("mirrors", panels.mirrors(now));
  show("shapes", panels.shapes(now));
  offerKeyspaces(now.keyspaces.map((keyspace) => keyspace.name));
}

async function poll() {
  const link = byId("link");
  try {
    const response = await fetch(new URL("api/overview", location.origin + location.pathname), { signal: AbortSignal.timeout(10_000) });
    if (!response.ok) throw new Error(await response.text());
    const overview = JSON.parse(await response.text(), (_, value) => value ?? []);
    draw({ ...overview, seconds: performance.now() / 1000 });
    [link.textContent, link.className] = ["live", "pill good"];
  } catch (error) {
    [link.textContent, link.className] = [`out of date: ${error.message}`, "pill bad"];
  }
  setTimeout(poll, pollMilliseconds);
}

poll();
