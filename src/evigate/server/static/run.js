// The Run view: a trace as a picture.
function chain(trace) {
  const nodes = new Map();
  const links = [];
  const node = (id, from, spec, code, ...children) => {
    nodes.set(id, h(`${spec}.node.${toneOf(code)}`, badge(code), children));
    links.push(...from.map((each) => [each, id, toneOf(code)]));
    return nodes.get(id);
  };
  const small = (...parts) => h("span.dim", parts.filter(Boolean).join(" · "));
  const cited = new Set(trace.claims.flatMap((claim) => claim.evidence));
  const statements = [...trace.claims, ...trace.withheld];
  const stopped = trace.gaps.filter((gap) => gap.state === "unresolved").map((gap) => gap.id);
  const columns = {
    Gaps: trace.gaps.map((gap) =>
      node(gap.id, [], "", gap.state, h("span", gap.question),
        small(gap.id, gap.critical && t("critical"), stopped.includes(gap.id) && t(gap.stop_reason), ...gap.missing))),
    Attempts: [
      ...trace.attempts.map((each) =>
        node(each.id, [each.gap], "", each.outcome ?? "waiting", h("span", `“${each.query}”`),
          small(each.id, each.source, each.cause && t(each.cause), `${t("left:")} ${each.budget_after}`))),
      ...trace.actions.map((each) => node(each.id, [], "", each.status, h("span", each.text), small(each.id, each.detail))),
    ],
    Evidence: trace.evidence.filter((each) => each.attempt || cited.has(each.id)).map((each) =>
      node(each.id, [each.attempt], "button", each.reason ?? "admissible",
        { onclick: () => showPassage(each, trace) }, h("span", each.asked ? `“${each.text}”` : placeOf(each)))),
    Claims: statements.map((each, at) =>
      node(`claim ${at}`, [...(each.evidence ?? []), ...(each.rests_on ?? [])], "", each.reason ?? "delivered",
        h("span", each.text), small(each.detail))),
    Decision: [
      node("decision", [...statements.keys()].map((at) => `claim ${at}`), "", trace.outcome ?? trace.status,
        trace.verdict && small(t("verifier"), trace.verdict), trace.reasons.map((reason) => h("span", reason.message))),
    ],
  };
  const picture = h(".chain", Object.entries(columns).map(([title, cards]) =>
    h(".column", h("h3", t(title)), cards.length ? cards : h("span.dim", t("none")))));
  const svg = drawing("svg", { "aria-hidden": true });
  picture.prepend(svg);
  new ResizeObserver(() => svg.replaceChildren(...wires(picture, nodes, links))).observe(picture);
  return picture;
}

function wires(picture, nodes, links) {
  const origin = picture.getBoundingClientRect();
  return links.filter(([from]) => nodes.has(from)).map(([from, to, tone]) => {
    const [a, b] = [from, to].map((id) => nodes.get(id).getBoundingClientRect());
    const [x1, y1, x2, y2] = [a.right - origin.x, a.y + 22 - origin.y, b.left - origin.x, b.y + 22 - origin.y];
    return drawing("path", { class: tone, d: `M${x1} ${y1}C${(x1 + x2) / 2} ${y1} ${(x1 + x2) / 2} ${y2} ${x2} ${y2}` });
  });
}

function budget({ usage, budget }) {
  const spent = [
    ["searches", usage.attempts, budget.attempts],
    ["questions", usage.user_questions, budget.user_questions],
    ["tokens", usage.tokens, budget.tokens],
    ["seconds", Math.round(usage.active_ms / 100) / 10, budget.seconds],
  ];
  return spent.map(([name, used, most]) =>
    bar(t(name), 0, used / most, `${used.toLocaleString()} / ${most.toLocaleString()}`));
}

function timeline(trace) {
  const searches = trace.attempts.filter((each) => each.channel !== "ask_user");
  const work = [
    ...searches.map((each) => [each.started_ms, each.latency_ms, `${each.id} ${each.source}`, toneOf(each.outcome)]),
    ...trace.model_steps.map((each) =>
      [each.started_ms, each.finished?.latency_ms ?? 0, t(each.purpose), each.finished?.error ? "bad" : "calm"]),
  ].sort((a, b) => a[0] - b[0]);
  const first = work[0]?.[0];
  const whole = Math.max(1, ...work.map(([start, ms]) => start + ms - first)) * 1.01;
  return work.map(([start, ms, label, tone]) => bar(label, (start - first) / whole, (ms || 0.1) / whole, `${ms} ms`, tone));
}

function askerOf({ subject, owner }) {
  const client = owner?.replace(/^(\w+):(.*)/, (_, role, name) => `${name} (${t(role)})`) ?? t("the command line or a program");
  return !subject || owner?.startsWith("user:") ? client : `${subject}, ${t("through")} ${client}`;
}

function causeOf(trace) {
  const known = Object.entries(trace.facts).map(([name, value]) => `${name} = ${value}`).join(", ");
  const handedOver = ["ESCALATE", "BLOCK"].includes(trace.outcome); // then it has no answer, which is no cause
  const told = trace.reasons.filter(({ code }) => trace.outcome !== "AUTO" && !(handedOver && /^no_supported_claim$|gap_unresolved$/.test(code)));
  return [
    ...told.map(({ code, subject, message }) => h("span.line", message, " ", h("span.dim", [t(code), subject].filter(Boolean).join(": ")))),
    ...told.length && known ? [h("span.line.dim", known)] : [],
  ];
}

const signature = ({ by, decision, subject, reason, at }) =>
  h("p.text.signed", h("strong", by), ` · ${when(at)} · `, subject && !subject.startsWith("W") && `${subject}: `, SIGNED.test(decision) ? t(decision) : `“${decision}”`,
    reason && h("span.dim", ` · ${reason}`));
const SIGNED = /^(approved|refused|cancelled|applied|failed|clear|(marked|confirmed)_(right|wrong|none))$/;

// All that a write would do, who decided on it, and what became of it.
function writeView(trace, write) {
  const receipt = trace.actions.find((each) => each.id === write.id);
  const waits = receipt.status === "awaiting_approval";
  const isLeftToTheAgent = trace.turn?.steps.some((step) => step.id === write.id && step.status === "approved");
  const told = isLeftToTheAgent ? t("It is approved, and will be made when the agent goes on.") : receipt.text;
  return [
    h(".spread", h("h3", write.label), badge(isLeftToTheAgent ? "approved" : receipt.status)),
    h("dl.arguments", Object.entries(write.arguments).map(([name, value]) => [h("dt", name), h("dd.text", value)])),
    waits && h("p.dim", `${t("Can be approved until")} ${when(write.expires)}`),
    trace.signed.filter((each) => each.subject === write.id).map(signature),
    !waits && h(`p.text.receipt.${toneOf(receipt.status)}`, { role: "status" }, told, receipt.status === "unknown" && h("span.dim", ` ${receipt.detail ?? t(receipt.cause)}`)),
  ];
}

function rulings(trace, places) {
  const rows = trace.gaps.flatMap((gap) => gap.judged.map((each) => [
    gap.question,
    [h("span.line", each.answer), h("span.dim", (each.evidence.length ? each.evidence : each.weighed).map((id) => places.get(id)).join("; "))],
    [badge(each.label ?? "not_judged"), h("span.line.dim", [each.score && [each.score, each.threshold].filter(Boolean).join(` / ${t("needs")} `), each.cause && t(each.cause), ...each.missing].filter(Boolean).join(" · "))],
  ]));
  const { verifier } = trace;
  if (verifier) rows.push([t("The whole answer"), [...verifier.missing, ...verifier.contradicted].join("; "), [badge(verifier.verdict), " ", verifier.cause && t(verifier.cause)]]);
  return rows.length > 0 && section("The judge's rulings", table([t("Question"), t("Evidence"), t("Ruling")], rows));
}

// A page in a file has only the one turn, and the words before it.
const ownTurn = (trace) => [said(trace.history), h(".card.current", turnView(trace.turn))];

function runView(trace, waiting, conversation, ...more) {
  const places = new Map(trace.evidence.map((each) => [each.id, placeOf(each)]));
  const gates = trace.attempts.flatMap((each) => each.evidence).filter((gate) => gate.reason);
  const rejected = [
    ...gates.map((gate) => [places.get(gate.id), [badge(gate.reason), " ", gate.detail]]),
    ...trace.withheld.map((claim) => [claim.text, [badge(claim.reason), " ", claim.detail]]),
    ...trace.commands.filter((each) => each.refused).map((x) => [x.name, [badge(x.refused.code), " ", x.refused.message]]),
  ];
  const others = trace.signed.filter((each) => !trace.writes.some((write) => write.id === each.subject));
  const spending = [section("Budget", budget(trace)), section("Timeline", timeline(trace))];
  return h("article",
    h("h1", trace.question || trace.run_id),
    h("p.dim", badge(trace.outcome ?? trace.status), trace.turn?.audited && ` ${t("in audit mode, so nothing was changed")} ·`, ` ${trace.run_id} · ${when(trace.started)} · ${trace.config_id}`),
    facts({
      Record: [h("span.badge.good", t("intact")), ` ${trace.events} ${t("events")} · `, h("code", { title: trace.head }, trace.head.slice(0, 16)), trace.erased && ` · ${t("erased")}`],
      "Asked by": askerOf(trace), Subject: trace.subject, Cause: causeOf(trace),
    }),
    waiting,
    trace.turn && section("The conversation", legend(trace.turn), conversation || ownTurn(trace)),
    section("How it was decided", chain(trace)),
    h(".pair", trace.turn ? spending : [section("What the user saw", said(trace.dialogue), h(".card", answerText(trace))), h("", spending)]),
    trace.writes.length > 0 && !waiting && section("Actions", trace.writes.map((write) => h(".card", writeView(trace, write)))),
    rulings(trace, places),
    rejected.length > 0 && section("Rejected", table([t("What"), t("Why")], rejected)),
    others.length > 0 && section("Reviews", others.map(signature)),
    more);
}
