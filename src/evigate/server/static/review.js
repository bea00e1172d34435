// What a reviewer decides. Cards never move or vanish: a decision is followed by its receipt, in the same place.
const STEADY_MS = 700;

// Buttons that have just appeared, or may have moved, cannot be pressed by a click that was meant for something else.
function guarded(node) {
  for (const button of node.querySelectorAll("fieldset button")) {
    button.disabled = true;
    clearTimeout(button.timer);
    button.timer = setTimeout(() => (button.disabled = false), STEADY_MS);
  }
  return node;
}

function writeControls(trace, write, act) {
  const { status } = trace.actions.find((each) => each.id === write.id);
  const reason = field("Reason", `${trace.run_id} ${write.id} ${status}`, { required: status === "unknown", maxLength: 2000 });
  if (status === "unknown") {
    const settle = (decision) => () => isFilled(reason) && act("review", { subject: write.id, decision, reason: reason.value });
    return h(".choices", controls(reason, { "It was applied": settle("applied"), "It failed": settle("failed") }));
  }
  if (status !== "awaiting_approval") return null;
  const decide = (approved) => () => act("approve", { action: write.id, approved, reason: reason.value });
  const cancel = () => act("cancel", { reason: reason.value.trim() || "cancelled" });
  const bar = trace.changed_settings.length ? `${t("The settings have changed since, so this service cannot go on with it:")} ${trace.changed_settings.join(", ")}`
    : trace.own && write.approver === "reviewer" && t("You asked for this, so another reviewer must approve it.");
  const hasExpired = new Date(write.expires) < new Date();
  return [
    bar && h("p.notice", bar),
    !bar && !hasExpired && write.approver === "user" && trace.owner?.startsWith("user:") && h("p.dim", t("The user may also approve this themselves.")),
    !bar && hasExpired && h("p.notice", t("The time for approving it has run out. Nothing will be written.")),
    controls(reason, { Approve: !bar && !hasExpired && decide(true), Refuse: !trace.changed_settings.length && decide(false), "Cancel the run": bar && cancel }),
  ];
}

function answerControls(trace, act) {
  const gap = trace.gaps.find((each) => each.referred && each.state !== "resolved");
  const answered = trace.reviews.some((each) => each.message);
  const isOpen = !answered && trace.needs_review && (gap || trace.flags.length || !trace.actions.some((each) => ["unknown", "awaiting_approval"].includes(each.status)));
  if (!isOpen && !trace.flags.length) return null;
  const reason = field("Reason", `${trace.run_id} reason`);
  const clearOnly = () => isFilled(reason) && act("review", { subject: trace.flags[0].rule, decision: "clear", clear: true, reason: reason.value });
  if (!isOpen) return controls(reason, { "Clear the flag": clearOnly });
  const answer = field("Your answer", `${trace.run_id} answer`, { rows: 3 }, "textarea");
  const key = `${trace.run_id} clear`;
  const clear = h("input", { type: "checkbox", checked: Boolean(drafts.get(key)), onchange: () => drafts.set(key, clear.checked) });
  const reply = () => clear.checked && !answer.value.trim() ? clearOnly()
    : isFilled(answer) && isFilled(reason) && act("review", { subject: gap?.id ?? trace.run_id, decision: answer.value, clear: clear.checked, reason: reason.value });
  return [
    gap && !trace.outcome && h("p.text", gap.question),
    gap?.origin === "conflict" && h("p.dim", t("Answer with the number or the document of the side that holds.")),
    controls([answer, trace.flags.length > 0 && h("label.wide", clear, t("Also clear the flag, so that the conversation can go on")), reason], { Send: reply }),
  ];
}

function decisionBody(trace, act) {
  const writes = trace.writes.filter((write) => write.approver || trace.signed.some((each) => each.subject === write.id)
    || trace.actions.some((each) => each.id === write.id && each.status === "unknown"));
  return [
    facts({ "Asked by": askerOf(trace), When: when(trace.started), Cause: causeOf(trace) }),
    trace.history.length > 0 && h("details", h("summary", t("Earlier in the conversation")), said(trace.history)),
    trace.turn ? trace.turn.steps.filter((step) => step.kind === "user").slice(1).map((step) => h("p.text.turn.user", step.text)) : said(trace.dialogue),
    !writes.length && answerText(trace),
    writes.map((write) => h(".write", writeView(trace, write), writeControls(trace, write, act))),
    trace.signed.filter((each) => !writes.some((write) => write.id === each.subject)).map(signature),
    answerControls(trace, act),
  ];
}

function markBody(trace, act) {
  const { mark, marks_made: seen } = trace;
  const near = trace.nearest.find((each) => each.id === mark?.passage);
  const quoted = near && [...near.excerpt].slice(...(near.highlight ?? [0])).join("");
  const words = field("Words that the right answer holds", `${trace.run_id} words`, { required: false, value: mark?.answer ?? quoted ?? "" });
  const confirm = () => act("mark", { verdict: mark.verdict, passage: mark.passage, answer: words.value.trim() || null, confirm: true, seen });
  return [
    facts({ "Asked by": askerOf(trace), When: when(trace.started) }),
    answerText(trace, (each) => each === near && h("span.badge.good", t("The asker says that this answers it"))),
    trace.signed.filter((each) => /^(marked|confirmed)_/.test(each.decision)).slice(-2).map(signature),
    mark && !mark.confirmed && controls(words, { Confirm: confirm, Dismiss: () => act("mark", { verdict: "none", confirm: true, seen }) }),
  ];
}

// `node.load` reads the run again, and draws it only if it has changed.
function card(run, bodyOf, withTitle = true) {
  const body = h(".card", { tabIndex: -1 });
  const problem = h("div");
  const node = h("article.exchange", withTitle && h("h2.text", run.question || run.run_id), body, problem);
  const isSending = (trace) => !trace.turn && trace.actions.some((each) => each.status === "in_flight");
  function redraw(...content) {
    const hadFocus = body.contains(document.activeElement);
    body.style.minHeight = `${body.offsetHeight}px`; // so that the next card does not rise under the pointer
    body.replaceChildren(h("div", content));
    if (hadFocus) body.focus({ preventScroll: true });
    if (node.isConnected) guarded(document.querySelector("main"));
  }
  node.load = async () => {
    try {
      const trace = await api(`runs/${run.run_id}/trace`);
      const left = trace.writes.filter((write) => write.approver).map((write) => new Date(write.expires) - new Date()).filter((ms) => ms > 0);
      const standing = `${trace.changed_settings} ${left.length}`;
      clearTimeout(node.timer);
      if (left.length) node.timer = setTimeout(() => node.isConnected && node.load().catch(console.warn), Math.min(...left, 1e9) + 50);
      if (trace.head === node.head && standing === node.standing) return trace;
      [node.head, node.standing, node.isBusy] = [trace.head, standing, isSending(trace) || trace.status === "running"];
      redraw(h(".spread", badge(trace.outcome ?? trace.status), withTitle && runLink(run.run_id, t("See why"))), bodyOf(trace, act));
      return trace;
    } catch (error) {
      if (error.status !== 409) throw error;
      node.head = run.head;
      redraw(damage(error.message));
    }
  };
  async function act(command, args) {
    problem.replaceChildren();
    try {
      await api(`runs/${run.run_id}/${command}`, args);
    } catch (error) {
      problem.replaceChildren(problemOf(error));
    }
    for (let tries = 0; tries < 20; tries++) {
      const trace = await node.load();
      if (!tries) body.focus({ preventScroll: true });
      if (!trace || !isSending(trace)) break;
      await pause(300);
    }
  }
  return node;
}

// Oldest first, and what arrives goes to the end.
async function queue(filter, bodyOf, nothing) {
  const cards = new Map();
  const [list, more, empty] = [h("div"), h("div"), h("p.dim", { role: "status" }, t(nothing))];
  let wanted = 50;
  async function refresh() {
    const rows = [];
    let next = "";
    do {
      const page = await api(`runs?${filter}&oldest_first=true${next && `&cursor=${encodeURIComponent(next)}`}`);
      rows.push(...page.runs);
      next = page.next;
    } while (next && rows.length < wanted);
    const heads = new Map(rows.map((row) => [row.run_id, row.head]));
    const fresh = rows.filter((row) => !cards.has(row.run_id)).map((row) => cards.set(row.run_id, card(row, bodyOf)).get(row.run_id));
    const stale = [...cards].filter(([id, each]) => heads.has(id) ? heads.get(id) !== each.head : each.isListed || each.isBusy);
    await Promise.all(stale.map(([, each]) => each.load().catch((error) => each.querySelector(".card").replaceChildren(problemOf(error)))));
    cards.forEach((each, id) => (each.isListed = heads.has(id)));
    list.append(...fresh);
    empty.hidden = rows.length > 0;
    if (Boolean(next) !== more.hasChildNodes()) more.replaceChildren(...next ? [controls([], { More: () => refresh((wanted += 50)) })] : []);
  }
  await refresh();
  keepFresh(list, refresh);
  return [list, more, empty];
}

const reviewView = async () => h(".narrow", h("h1", t("Review")), await queue("review=true", decisionBody, "Nothing needs a reviewer."));

async function marksView() {
  const note = h("p.dim", { role: "status" });
  const download = (kind) => async () => {
    const response = await send(kind);
    const [rows, damaged] = [await response.blob(), Number(response.headers.get("X-Evigate-Damaged"))];
    note.textContent = damaged ? `${t("Damaged, and left out:")} ${damaged}` : rows.size ? "" : t("No mark is confirmed yet.");
    if (rows.size) h("a", { href: URL.createObjectURL(rows), download: `${kind}.jsonl` }).click();
  };
  return h(".narrow", h("h1", t("Marks")),
    h("p.dim", t("What askers said of their answers. Each mark that you confirm becomes a case for evigate eval and evigate tune.")),
    h("p.dim", t("What reviewers marked in guarded conversations becomes transcripts for evigate audit."), " ",
      h("a", { href: "#/runs?figure=guard_marks:any" }, t("Show those turns"))),
    controls([], { "Export the confirmed cases": download("cases"), "Download the marked transcripts": download("transcripts") }), note,
    await queue("figure=marks:unconfirmed", markBody, "No mark waits for you."));
}
