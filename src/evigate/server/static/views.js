const runLink = (run, text) => h("a", { href: `#/runs/${run}` }, text);
const isOperator = (me) => ["reviewer", "admin"].includes(me.role);

function exchange(me, run, question) {
  const body = h(".card", { ariaLive: "polite" });
  const attempt = (command, args) => async () => {
    await api(`runs/${run}/${command}`, typeof args === "function" ? args() : args);
    if (command === "resume") await new Promise((resolve) => setTimeout(resolve, 500));
    watch();
  };
  const controls = (result) => {
    const [pending] = result.pending;
    if (result.status === "failed") return form([], { "Try again": attempt("resume", {}) });
    if (pending?.kind === "approval") {
      const decide = (approved) => attempt("approve", { action: pending.id, approved });
      return form([], { Approve: decide(true), Refuse: decide(false) });
    }
    const reply = field("Your reply");
    return pending && form(reply, {
      Reply: attempt("answer", () => ({ pending: pending.id, text: reply.value })),
      Decline: attempt("answer", { pending: pending.id }),
    });
  };
  async function watch() {
    const line = h("p.dim.working", t("Working…"));
    body.replaceChildren(line);
    await new Promise((resolve) => setTimeout(resolve)); // until it is in the page
    try {
      const result = await follow(run, (text) => (line.textContent = text), () => body.isConnected);
      if (!result) return;
      const top = h(".spread", badge(result.outcome ?? result.status), isOperator(me) && runLink(run, t("See why")));
      body.replaceChildren(h("", top, answerText(result), controls(result)));
      body.scrollIntoView({ block: "center" });
      body.querySelector("input")?.focus();
    } catch (error) {
      body.replaceChildren(h("p.problem", error.message));
    }
  }
  watch();
  return h(".exchange", h("h2.text", question), body);
}

async function askView(me, id) {
  const conversation = id ?? `page-${Math.random().toString(36).slice(2)}`;
  const earlier = id ? (await api(`runs?conversation=${id}`)).runs.reverse() : [];
  const thread = h("", earlier.map((each) => exchange(me, each.run_id, each.question)));
  const question = field("Ask a question", { className: "first" });
  const ask = async () => {
    const run = await api("runs", { question: question.value, conversation });
    history.replaceState(null, "", `#/ask/${conversation}`);
    thread.append(exchange(me, run.run_id, run.question));
    question.value = "";
  };
  return h(".narrow",
    h("h1", t("Ask")),
    h("p.dim", t("Answers come from the configured sources. Where the evidence falls short, you are told what is missing.")),
    thread, form(question, { Ask: ask }));
}

function whatIf(me, run) {
  const choice = h("select", { ariaLabel: t("What if") },
    me.configs.map((name) => h("option", { value: name }, name)), h("option", { value: "" }, t("as recorded")));
  const rejudge = h("input", { type: "checkbox" });
  const found = h("", { ariaLive: "polite" });
  const replay = async () => {
    const reply = await api(`runs/${run}/replay`, { config: choice.value || null, rejudge: rejudge.checked });
    const rows = [...reply.differences, ...(reply.rules_changed ?? [])].map((x) => [`${x.kind} ${x.subject}`, t(x.recorded ?? "–"), t(x.replayed ?? "–")]);
    found.replaceChildren(
      h("p", badge(reply.recorded_outcome ?? "running"), " → ", badge(reply.outcome ?? "running"), " ",
        reply.undetermined ?? (reply.rules_changed ? t("The rules have changed since this run.") : reply.matches && t("Nothing differs."))),
      rows.length ? table([t("What"), t("Recorded"), t("Replayed")], rows) : "");
  };
  return section("What if", form([choice, h("label", rejudge, t("Judge what never was"))], { Replay: replay }), found);
}

async function oneRunView(me, run) {
  if (isOperator(me)) return runView(await api(`runs/${run}/trace`), whatIf(me, run));
  return h(".narrow", exchange(me, run, (await api(`runs/${run}`)).question));
}

// A filter lives in the address, so that a link shares it.
function filter(view, query, name, label, options) {
  const onchange = ({ target }) => {
    target.value ? query.set(name, target.value) : query.delete(name);
    location.hash = `#/${view}?${query}`;
  };
  const choices = options?.split(" ").map((value) => h("option", { value }, t(value)));
  const control = choices ? h("select", h("option", { value: "" }, t("any")), choices) : h("input", { type: "date" });
  return h("label", t(label), Object.assign(control, { onchange, value: query.get(name) ?? "" }));
}

async function runsView(me, id, query) {
  if (id) return oneRunView(me, id);
  const rows = [];
  const list = h("");
  async function load(cursor) {
    const page = await api(`runs?${query}${cursor ? `&cursor=${encodeURIComponent(cursor)}` : ""}`);
    rows.push(...page.runs.map((x) => [runLink(x.run_id, x.question || x.run_id), badge(x.outcome ?? x.status), when(x.started)]));
    list.replaceChildren(
      rows.length ? table([t("Question"), t("Outcome"), t("When")], rows) : h("p.dim", t("No run matches.")),
      page.next ? form([], { More: () => load(page.next) }) : "");
  }
  await load();
  return h("", h("h1", t("Runs")),
    h(".filters",
      filter("runs", query, "outcome", "Outcome", "AUTO ALLOW_DEGRADED ABSTAIN ESCALATE BLOCK"),
      filter("runs", query, "status", "Status", "running waiting concluded cancelled failed"),
      filter("runs", query, "since", "Since")),
    list);
}

function reviewCard(trace) {
  const act = (command, reason, args) => async () => {
    await api(`runs/${trace.run_id}/${command}`, { reason: reason.value, ...args() });
    await draw();
  };
  const forms = trace.actions.map((action) => {
    const reason = field("Reason", { required: action.status === "unknown" });
    const settle = (decision) => act("review", reason, () => ({ subject: action.id, decision }));
    const approve = (approved) => act("approve", reason, () => ({ action: action.id, approved, args: action.args }));
    const buttons = {
      unknown: { "It was applied": settle("applied"), "It failed": settle("failed") },
      awaiting_approval: { Approve: approve(true), Refuse: approve(false) },
    }[action.status];
    return buttons && [h("p.dim", action.text), form(reason, buttons)];
  }).filter(Boolean);
  if (!forms.length || trace.flags.length) {
    const [answer, reason] = [field("Your answer", { required: false }), field("Reason")];
    const subject = trace.gaps.find((gap) => gap.referred && gap.state !== "resolved")?.id;
    const buttons = { Send: act("review", reason, () => ({ subject, decision: answer.value })) };
    const [flag] = trace.flags;
    if (flag) buttons["Clear the flag"] = act("review", reason, () => ({ subject: flag.rule, decision: "clear" }));
    forms.push(form([answer, reason], buttons));
  }
  const top = h(".spread", badge(trace.outcome ?? trace.status), runLink(trace.run_id, t("See why")));
  return h(".exchange", h("h2.text", trace.question), h(".card", top, answerText(trace), forms));
}

async function reviewView() {
  const { runs } = await api("runs?review=true&limit=20");
  const traces = await Promise.all(runs.map((each) => api(`runs/${each.run_id}/trace`)));
  return h(".narrow", h("h1", t("Review")), traces.length ? traces.map(reviewCard) : h("p.dim", t("Nothing needs a reviewer.")));
}

async function statsView(me, id, query) {
  const stats = await api(`stats?${query}`);
  const plot = (title, counts, tone) => {
    const most = Math.max(...Object.values(counts));
    const bars = Object.entries(counts).map(([code, n]) => bar(t(code), 0, n / most, n.toLocaleString(), tone ?? toneOf(code)));
    return bars.length > 0 && h(".card", section(title, bars));
  };
  const branches = Object.entries(stats.latency);
  const latency = branches.flatMap(([name, x]) => [[`${t(name)} p50`, x.end_p50], [`${t(name)} p95`, x.end_p95]]);
  return h("", h("h1", t("Statistics")),
    h(".filters", filter("stats", query, "since", "Since"),
      h("span.dim", `${stats.runs.toLocaleString()} ${t("runs")} · ${stats.tokens.toLocaleString()} ${t("tokens")}`)),
    h(".pair",
      plot("Outcomes", stats.outcomes), plot("Why runs fell short", stats.attribution, "calm"),
      plot("Attempts", stats.attempts), plot("Stop reasons", stats.stop_reasons, "calm"),
      plot("Rejected evidence", stats.rejections), plot("Withheld claims", stats.withheld),
      plot("Latency, ms", Object.fromEntries(latency), "calm")));
}
