// A conversation, as the person who asks has it.
const runLink = (run, text) => h("a", { href: `#/runs/${run}` }, text);

function pendingControls(run, act) {
  const pending = run.pending.find((each) => !run.for_reviewer.includes(each.id));
  if (!run.own && me.role !== "admin") return null;
  if (run.status === "failed") return controls([], { "Try again": act("resume", {}) });
  if (!pending) return run.pending.length > 0 && controls([], { "Withdraw the request": act("cancel", {}) });
  if (pending.kind === "approval") {
    const decide = (approved) => act("approve", { action: pending.id, approved });
    return guarded(controls([], { Approve: decide(true), Refuse: decide(false) }));
  }
  const key = `${run.run_id} ${pending.id}`;
  const reply = field("Your reply", key);
  const answer = (text) => act("answer", { pending: pending.id, text });
  const offered = pending.choices.map((choice) => [choice[0].toUpperCase() + choice.slice(1), answer(choice)]);
  const write = () => isFilled(reply) && answer(reply.value)().then(() => drafts.delete(key));
  return [
    offered.length > 0 && guarded(h(".choices", controls([], Object.fromEntries(offered)))),
    controls(reply, { Reply: write, Decline: answer(null) }, "Reply"),
  ];
}

function markControls(run, act) {
  if (!run.own || !run.outcome) return null;
  if (run.mark?.confirmed) return h("p.dim", t(`confirmed_${run.mark.verdict}`));
  const choice = (verdict, label) => {
    const chosen = run.mark?.verdict === verdict;
    const onclick = act("mark", { verdict: chosen ? "none" : verdict }, verdict);
    return h("button.toggle", { onclick, ariaPressed: String(chosen), name: verdict }, t(label));
  };
  return h(".marking", h("span.dim", t(run.mark ? "Thank you. A reviewer will look at it." : "Was this right?")),
    choice("right", "Right"), choice("wrong", "Wrong"));
}

function standingOf(run) {
  if (run.pending.length && run.pending.length === run.for_reviewer.length) return "for_reviewer";
  const isUndone = run.actions.length > 0 && run.actions.every((each) => ["denied", "failed"].includes(each.status));
  return run.outcome === "ABSTAIN" && isUndone ? "not_done" : run.outcome ?? run.status;
}

function exchangeBody(run, act, withLink) {
  const pick = (near) => {
    const chosen = run.mark?.passage === near.id;
    const onclick = act("mark", chosen ? { verdict: "none" } : { verdict: "wrong", passage: near.id }, near.id);
    return run.own && !run.mark?.confirmed && h("button.toggle", { onclick, ariaPressed: String(chosen), name: near.id }, t("This answers it"));
  };
  const fault = run.status === "failed" && [
    run.actions.map((each) => h("p.text", each.text)),
    h("p.problem", explained({ status: 503, message: run.reasons[0]?.message })),
  ];
  return [
    said(run.dialogue),
    h(".card",
      h(".spread", plainBadge(standingOf(run)), withLink && isOperator() && runLink(run.run_id, t("See why"))),
      fault || answerText(run, pick), pendingControls(run, act), markControls(run, act)),
  ];
}

// One question, all that was asked back and replied, and how it stands.
function exchange(first, withLink = true) {
  const body = h("div", { ariaLive: "polite" });
  const problem = h("div");
  const node = h(".exchange", withLink && h("h2.text.turn.user", first.question), body, problem);
  let [run, isMarking] = [first, false];
  const redraw = (latest) => body.replaceChildren(h("div", exchangeBody((run = latest), act, withLink)));
  // A control with a `name` stays where it is. Any other moves the run on.
  const act = (command, args, name) => async (event) => {
    if (name && (event.detail > 1 || isMarking)) return; // a second click would take the first back
    isMarking = Boolean(name);
    problem.replaceChildren();
    try {
      const reply = await api(`runs/${run.run_id}/${command}`, args);
      if (!name) return await watch(command === "resume" ? 500 : 0);
      redraw(reply);
      const hasMovedOn = document.activeElement !== document.body; // while the reply was on its way
      if (!hasMovedOn) body.querySelector(`[name="${name}"]`)?.focus({ preventScroll: true });
    } catch (error) {
      problem.replaceChildren(problemOf(error));
      await refresh().catch(console.warn);
    } finally {
      isMarking = false;
    }
  };
  // It tells whether the run was waiting for a reply, and has now been given `text` as that.
  node.takeReply = async (text) => {
    const asked = run.status === "waiting" && run.pending.find((pending) => pending.kind !== "approval");
    if (!asked) return false;
    await api(`runs/${run.run_id}/answer`, { pending: asked.id, text });
    watch().catch((error) => problem.replaceChildren(problemOf(error)));
    return true;
  };
  async function refresh() {
    const latest = await api(`runs/${run.run_id}`);
    if (latest.head !== run.head) await (latest.status === "running" ? watch() : redraw(latest));
  }
  async function watch(delay = 0) {
    const line = h("p.dim.working", t("Working…"));
    body.replaceChildren(h("div", said(run.dialogue), h(".card", line)));
    await pause(delay); // and until it is in the page
    const latest = await follow(run.run_id, (text) => (line.textContent = text), () => node.isConnected);
    if (!latest) return;
    redraw(latest);
    (latest.dialogue.length ? body.querySelector(".card").previousSibling : node).scrollIntoView({ block: "start" });
    const isTyping = document.activeElement.value;
    if (!isTyping) (body.querySelector("input") ?? document.querySelector(".first"))?.focus({ preventScroll: true });
  }
  if (run.status === "running") pause(50).then(watch).catch((error) => problem.replaceChildren(problemOf(error)));
  else redraw(run);
  const mayChange = () => run.status === "waiting" || run.outcome === "ESCALATE";
  keepFresh(node, async () => mayChange() && !body.querySelector(".working") && refresh());
  return node;
}

async function conversationList(current, limit = 30) {
  const { conversations, more } = await api(`conversations?limit=${limit}`);
  const item = ({ id, question, last }) =>
    h("li", h("a", { href: `#/ask/${encodeURIComponent(id)}`, ariaCurrent: id === current ? "page" : null },
      h("span", question || t("erased")), h("span.dim", when(last))));
  const longer = async () => list.replaceWith(await conversationList(current, limit + 100));
  const list = h("details.conversations", { open: innerWidth > 832 || limit > 30, hidden: !conversations.length },
    h("summary", t("Conversations")), h("ul", conversations.map(item)), more && limit < 900 && controls([], { More: longer }));
  return list;
}

const randomId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

async function askView(id) {
  const conversation = id ? decodeURIComponent(id) : `page-${randomId()}`;
  const address = encodeURIComponent(conversation);
  const thread = h("div");
  const stored = async (row) => row.damaged ? h("p.problem", t("The record of this turn is damaged.")) : exchange(await api(`runs/${row.run_id}`));
  const earlier = id && await paged(
    (cursor) => api(`runs?own=true&limit=20&conversation=${address}${cursor}`),
    async (rows) => thread.prepend(...await Promise.all(rows.reverse().map(stored))), "Show earlier turns");
  thread.lastChild?.classList.add("start");
  let list = await conversationList(conversation);
  const question = field("Ask a question", `ask ${id}`, { className: "first", autocomplete: "off" });
  let sending = null;
  const ask = async () => {
    if (!isFilled(question)) return;
    const text = question.value;
    if (sending?.text !== text) sending = { text, key: randomId() }; // so that a retry is the same request
    const isReply = await thread.lastChild?.takeReply?.(text);
    const run = isReply || await api("runs", { question: text, conversation }, { "Idempotency-Key": sending.key });
    drafts.delete(question.draft);
    Object.assign(question, { value: "", draft: `ask ${address}` });
    sending = null;
    if (isReply || !thread.isConnected || document.querySelector("main").inert) return;
    showAddress(`#/ask/${address}`);
    thread.append(exchange(run));
    thread.lastChild.scrollIntoView({ block: "start" });
    entitle(thread.querySelector("h2").textContent);
    list.replaceWith((list = await conversationList(conversation)));
  };
  return h(".asking", { pageTitle: thread.querySelector("h2")?.textContent },
    h("aside", list),
    h("div", h("h1", t("Ask")),
      h("p.dim", t("Answers come from the configured sources. Where the evidence falls short, you are told what is missing.")),
      earlier, thread, h(".composer", controls(question, { Ask: ask }, "Ask"), h("a.button", { href: "#/ask" }, t("New conversation")))));
}
