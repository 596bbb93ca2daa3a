// Each panel is drawn from the latest overview, now, and for rates from an earlier one, before.
import { bar, count, duration, el, empty, percent, plural, sum, svg, table, titled } from "./view.js";
import { planShape } from "./plan.js";

const named = (items, name) => items?.find((item) => item.name === name);
const rate = (growth, now, before) => (now === before ? "–" : count(growth / (now.seconds - before.seconds)));

export function totals(overview) {
  const of = (field) => sum(Object.values(overview.kinds), (kind) => kind[field]);
  return { count: of("count"), errors: of("errors"), nanoseconds: of("nanoseconds") };
}

function growth(now, before) {
  const [a, b] = [totals(now), totals(before)];
  return (field) => a[field] - b[field];
}

function sparkline(values) {
  const top = Math.max(...values.filter(Number.isFinite)) || 1;
  const points = values.map((value, i) => `${(100 * i) / Math.max(values.length - 1, 1)},${28 - (26 * value) / top || 28}`);
  return svg("svg", { viewBox: "0 0 100 30", preserveAspectRatio: "none", "aria-hidden": true }, svg("polyline", { points: points.join(" ") }));
}

export function figures(now, before, history) {
  const recent = growth(now, before);
  const trend = (value) => sparkline(history.slice(1).map((poll, i) => value(growth(poll, history[i]), poll.seconds - history[i].seconds)));
  const figure = (label, value, aside) => el("div.figure", el("div", el("span.quiet", label), el("strong", value)), aside);
  const shards = now.keyspaces.flatMap((keyspace) => keyspace.shards);
  const up = shards.filter((shard) => shard.servers[0].condition === "up").length;
  return [
    figure("Statements a second", rate(recent("count"), now, before), trend((of, seconds) => of("count") / seconds)),
    figure("Mean latency", duration(recent("nanoseconds") / recent("count")), trend((of) => of("nanoseconds") / of("count"))),
    figure("Errors a second", rate(recent("errors"), now, before), trend((of, seconds) => of("errors") / seconds)),
    figure("Shards up", `${up} of ${shards.length}`, up < shards.length && el("span.pill.bad", `${shards.length - up} not up`)),
  ];
}

// tracks draws a line from a rule's name to each target, as thick as the target's share.
function tracks(shares) {
  const middle = shares.length * 5;
  const track = (share, i) => svg("path", {
    d: `M0 ${middle} C5 ${middle} 5 ${i * 10 + 5} 10 ${i * 10 + 5}`, "stroke-width": 1.5 + 10 * share, class: share > 0 ? "busy" : "idle",
  });
  return el("div.tracks", svg("svg", { viewBox: `0 0 10 ${2 * middle}`, preserveAspectRatio: "none", "aria-hidden": true }, ...shares.map(track)));
}

function ruleRow(rule, earlier) {
  const recent = rule.targets.map((target) => target.hits - (named(earlier?.targets, target.name)?.hits ?? target.hits));
  const hits = recent.some(Boolean) ? recent : rule.targets.map((target) => target.hits);
  const shares = hits.map((n) => n / sum(hits, Number) || 0);
  const targets = rule.targets.map((target, i) => el("div.target",
    el("div", titled(target.name, el("code", target.name)), el("small", [i === 0 ? "home" : "copy", target.key && `by ${target.key}`].filter(Boolean).join(", "))),
    el("div.number", el("strong", hits.some(Boolean) ? percent(shares[i]) : "–"), el("small", `${count(target.hits)} in all`))));
  return el("div.rule", el("code.name", rule.name), tracks(shares), el("div.targets", targets.length ? targets : el("span.pill.warn", "disabled")));
}

export function rules(now, before) {
  if (now.rules.length === 0) return empty("No routing rules: each name means the table of that name.");
  const rows = now.rules.map((rule) => ruleRow(rule, named(before.rules, rule.name)));
  return now.rule_count > rows.length ? [...rows, empty(`These are the busiest of ${now.rule_count} rules.`)] : rows;
}

const tones = { up: "good", down: "bad", "read-only": "warn", lagging: "warn", unchecked: "plain" };

function serverLine(server) {
  const note = server.condition === "up" ? server.role : `${server.role} ${server.condition}`;
  return titled(server.error ?? server.condition, el(`div.server.${tones[server.condition]}`, el("span", server.address), el("small", note)));
}

export function keyspaces(now, before) {
  if (now.keyspaces.length === 0) return empty("No keyspace yet. Add one with yardctl ApplyKeyspace.");
  return now.keyspaces.map((keyspace) => {
    const earlier = named(before.keyspaces, keyspace.name)?.shards;
    const shardCard = (shard) => el(`div.shard.${tones[shard.servers[0].condition]}`,
      el("div.head", el("code", shard.name), el("span.quiet", `${rate(shard.count - (named(earlier, shard.name) ?? shard).count, now, before)}/s`)),
      shard.servers.map(serverLine));
    return el("div.keyspace",
      el("h3", keyspace.name, el("small", `${plural(keyspace.shards.length, "shard")}, ${plural(keyspace.tables, "table")}`)),
      el("div.shards", keyspace.shards.map(shardCard)));
  });
}

export function shapes(now) {
  if (now.shapes.length === 0) return empty("No statement has run yet.");
  return table(["Shape", "Keyspace", "Plan", "#Runs", "#Errors", "#Mean", "#Total", ""], now.shapes.map((shape) => {
    const text = titled(shape.text, el("button.shape", el("code", shape.text)));
    text.disabled = !shape.example;
    text.addEventListener("click", () => planShape(shape));
    return [
      text,
      shape.keyspace + (shape.shard ? `:${shape.shard}` : "") + (shape.tablet_name === "primary" ? "" : `@${shape.tablet_name}`),
      [shape.kind !== "Scatter" || !shape.scatters ? el("span.pill", shape.kind) : null, shape.scatters && el("span.pill.warn.scatter", "Scatter")],
      count(shape.count), shape.errors ? el("span.failed", count(shape.errors)) : "0",
      duration(shape.nanoseconds / shape.count), duration(shape.nanoseconds), bar(shape.nanoseconds / now.shapes[0].nanoseconds),
    ];
  }));
}

export function mirrors(now) {
  if (now.mirrors.length === 0) return null;
  const fault = (n) => (n ? el("span.failed", count(n)) : "0");
  return table(["From", "To", "#Same", "#Different", "#Failed", "#Dropped"], now.mirrors.map((m) =>
    [el("code", m.from_table), el("code", m.to_table), count(m.same), fault(m.different), fault(m.failed), count(m.dropped)]));
}

function workflowRow(w) {
  const copying = w.state === "Copying";
  const tone = w.error ? "bad" : w.state === "Running" ? "good" : "warn";
  const progress = copying
    ? `${count(w.rows_copied)} of about ${count(Math.max(w.rows_copied, w.rows_estimated))} rows${w.seconds_left ? `, ${duration(w.seconds_left * 1e9)} left` : ""}`
    : `${count(w.rows_copied)} rows copied, ${count(w.changes_applied)} changes applied`;
  return [
    [el("code", w.workflow), " ", el("small", w.kind)],
    titled(w.tables.join(", "), el("code", `${w.source_keyspace} → ${w.target_keyspace}`)),
    el(`span.pill.${tone}`, w.state),
    bar(copying ? w.rows_copied / w.rows_estimated : 1),
    el("div.wraps", progress, w.traffic && el("div.quiet", w.traffic), w.error && el("div.failed", w.error)),
    count(w.per_second), copying || (w.error && !w.lag_seconds) ? "–" : duration(w.lag_seconds * 1e9),
  ];
}

export function workflows(now) {
  if (now.workflows.length === 0) return null;
  return table(["Workflow", "Keyspaces", "State", "Progress", "", "#A second", "#Lag"], now.workflows.map(workflowRow));
}
