// The plan box: it asks the proxy for a statement's plan, and draws it with the client's end on the left.
import { byId, el, titled } from "./view.js";

const places = { shards: "on the shards", proxy: "in the proxy", mysql: "in one MySQL" };

function optionLine(option) {
  return el(option.chosen ? "li.kept" : "li.dropped",
    el("b", option.chosen ? "kept" : "dropped"),
    el("div", el("code", (option.tables ?? []).join(", ") || "any shard"), " ", el("small", option.kind),
      option.reason && el("div.quiet", option.reason)));
}

function operatorCard(node) {
  const facts = [node.keyspace, node.shards && `shard ${node.shards.join(", ")}`, node.vindex && `by ${node.vindex}`, node.detail];
  return el(`div.operator.${node.runs}`,
    el("div.head", el("strong", node.operator), node.kind && el(node.kind === "Scatter" ? "span.pill.warn" : "span.pill", node.kind), el("small", places[node.runs])),
    el("div.quiet", facts.filter(Boolean).join(" · ")),
    node.query && titled(node.query, el("pre", node.query)),
    node.options && el("ul", node.options.map(optionLine)));
}

const tree = (node) => el("div.branch", operatorCard(node), node.inputs && el("div.inputs", node.inputs.map(tree)));

let latestRequest;

async function drawPlan() {
  const body = JSON.stringify({ sql: byId("sql").value, keyspace: byId("keyspace").value, tablet: byId("tablet").value });
  const request = (latestRequest = fetch(new URL("api/plan", location.origin + location.pathname), { method: "POST", body }));
  let drawing;
  try {
    const response = await request;
    if (!response.ok) throw new Error(await response.text());
    drawing = tree(await response.json());
  } catch (error) {
    drawing = el("p.error", error.message);
  }
  if (request !== latestRequest) return;
  byId("plan").replaceChildren(drawing);
  byId("plan").scrollIntoView({ block: "nearest" });
}

export function planShape(shape) {
  [byId("sql").value, byId("keyspace").value, byId("tablet").value] = [shape.example, shape.keyspace, shape.tablet_name];
  byId("sql").focus();
  drawPlan();
}

export function offerKeyspaces(names) {
  const select = byId("keyspace");
  const values = [...names, ""];
  if (values.join() === [...select.options].map((option) => option.value).join() && select.length > 0) return;
  const chosen = select.length > 1 ? select.value : values[0];
  select.replaceChildren(...values.map((value) => new Option(value || "(none)", value, false, value === chosen)));
}

byId("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  drawPlan();
});
byId("sql").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) byId("ask").requestSubmit();
});
