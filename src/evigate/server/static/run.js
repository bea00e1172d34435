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
          small(each.id, each.source, each.cause && t(each.cause), `${each.budget_before} → ${each.budget_after}`))),
      ...trace.actions.map((each) => node(each.id, [], "", each.status, h("span", each.text), small(each.id, each.detail))),
    ],
    Evidence: trace.evidence.filter((each) => each.attempt || cited.has(each.id)).map((each) =>
      node(each.id, [each.attempt], "button", each.reason ?? "admissible",
        { onclick: () => showExcerpt(each, trace.claims) }, h("span", each.asked ? `“${each.text}”` : placeOf(each)))),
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
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.setAttribute("aria-hidden", "true");
  picture.prepend(svg);
  new ResizeObserver(() => svg.replaceChildren(...wires(picture, nodes, links))).observe(picture);
  return picture;
}

function wires(picture, nodes, links) {
  const origin = picture.getBoundingClientRect();
  return links.filter(([from]) => nodes.has(from)).map(([from, to, tone]) => {
    const [a, b] = [from, to].map((id) => nodes.get(id).getBoundingClientRect());
    const [x1, y1, x2, y2] = [a.right - origin.x, a.y + 22 - origin.y, b.left - origin.x, b.y + 22 - origin.y];
    const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
    path.setAttribute("d", `M${x1} ${y1}C${(x1 + x2) / 2} ${y1} ${(x1 + x2) / 2} ${y2} ${x2} ${y2}`);
    path.classList.add(tone);
    return path;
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

function runView(trace, ...more) {
  const places = new Map(trace.evidence.map((each) => [each.id, placeOf(each)]));
  const gates = trace.attempts.flatMap((each) => each.evidence).filter((gate) => gate.reason);
  const rejected = [
    ...gates.map((gate) => [places.get(gate.id), [badge(gate.reason), " ", gate.detail]]),
    ...trace.withheld.map((claim) => [claim.text, [badge(claim.reason), " ", claim.detail]]),
    ...trace.commands.filter((each) => each.refused).map((x) => [x.name, [badge(x.refused.code), " ", x.refused.message]]),
  ];
  const reviews = [...trace.approvals, ...trace.reviews].map((x) => [`${x.by}: ${x.decision ?? x.id}`, x.reason]);
  return h("article",
    h("h1", trace.question),
    h("p.dim", badge(trace.outcome ?? trace.status), ` ${trace.run_id} · ${when(trace.started)} · ${trace.config_id}`),
    section("How it was decided", chain(trace)),
    h(".pair",
      section("What the user saw", h(".card", answerText(trace))),
      h("", section("Budget", budget(trace)), section("Timeline", timeline(trace)))),
    rejected.length > 0 && section("Rejected", table([t("What"), t("Why")], rejected)),
    reviews.length > 0 && section("Reviews", table([t("Decision"), t("Reason")], reviews)),
    more);
}
