// Finding runs, and opening one.
function whatIf(run) {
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
  return section("What if", controls([choice, h("label.wraps", rejudge, t("Also judge evidence that was never judged"))], { Replay: replay }), found);
}

async function oneRunView(id) {
  const back = h("p", h("a.back", { href: cameFrom }, `← ${t("Back")}`));
  let run;
  try {
    run = await api(`runs/${id}`);
  } catch (error) {
    if (error.status !== 409) throw error;
    return h(".narrow", back, h("h1", id), damage(isOperator() && error.message));
  }
  if (run.own && run.conversation) back.append(h("a.back", { href: `#/ask/${encodeURIComponent(run.conversation)}` }, t("Open the conversation")));
  if (!isOperator()) return h(".narrow", back, h("h1", run.question || id), exchange(run, false));
  const trace = await api(`runs/${id}/trace`);
  const mayReply = (run.own || me.role === "admin") && (run.status === "failed" || run.pending.some((each) => each.kind !== "approval"));
  const open = mayReply ? exchange(run, false) : (trace.needs_review || trace.flags.length > 0) && card(run, decisionBody, false);
  await open.load?.();
  const view = runView(trace, open && section("It waits for a person", open), trace.turn && await conversationView(id), whatIf(id));
  if (open) keepFresh(view, async () => (await api(`runs/${id}`)).head !== trace.head && !view.querySelector(".notice.stale")
    && open.after(h("p.notice.stale", t("The run has moved on."), " ", h("button", { onclick: draw }, t("Show it as it is now")))));
  return h("div", back, view);
}

// Filters live in the address, so that a link shares them. A change draws the results alone, so typing goes on.
async function filtered(view, query, filters, resultsOf) {
  const results = h("div");
  let latest;
  async function load() {
    const turn = (latest = {});
    const found = await resultsOf(inOwnZone(query)).catch(problemOf);
    if (turn === latest) results.replaceChildren(found);
  }
  const control = ([name, label, kind]) => {
    const onchange = ({ target }) => {
      if (!target.checkValidity()) return; // a year that is half typed
      target.value ? query.set(name, target.value) : query.delete(name);
      showAddress(`#/${view}?${query}`);
      load();
    };
    const choices = Array.isArray(kind) && [h("option", { value: "" }, t("any")), kind.map((value) => h("option", { value }, isOperator() ? t(value) : plainly(value)))];
    const input = choices ? h("select", choices) : h("input", kind === "date" ? { type: kind, min: "2000-01-01", max: "2999-12-31" } : { type: kind, maxLength: 200 });
    return h("label", t(label), Object.assign(input, { onchange, value: query.get(name) ?? "" }));
  };
  await load();
  return [h(".filters", filters.map(control)), results];
}

// A day begins and ends where the reader is.
function inOwnZone(query) {
  const sent = new URLSearchParams(query);
  for (const [name, time] of [["since", "00:00"], ["until", "23:59:59.999"]]) {
    const moment = new Date(`${query.get(name)}T${time}`);
    if (!isNaN(moment)) sent.set(name, moment.toISOString());
  }
  return sent;
}

const DATES = [["since", "Since", "date"], ["until", "Until", "date"]];

async function runList(query) {
  const [rows, list, isCounted] = [[], h("div"), query.has("figure")];
  const state = (run) => run.damaged ? badge("damaged") : (isOperator() ? badge : plainBadge)(run.outcome ?? run.status);
  const more = await paged((cursor) => api(`runs?${query}${cursor}`), (runs) => {
    rows.push(...runs.map((run) => [runLink(run.run_id, (!run.damaged && run.question) || run.run_id), [state(run), run.audited && h("span.dim", ` ${t("audit mode")}`)],
      ...isOperator() ? [run.subject ?? run.owner?.replace(/^\w+:/, "") ?? ""] : [], when(run.started), ...isCounted ? [run.times] : []]));
    list.replaceChildren(rows.length ? table([t("Question"), t("Outcome"), ...isOperator() ? [t("Asked by")] : [], t("When"), ...isCounted ? [t("Times counted")] : []], rows) : h("p.dim", { role: "status" }, t("No run matches.")));
  });
  return h("div", list, more);
}

async function runsView(id, query) {
  if (id) return oneRunView(id);
  const [name, code] = query.get("figure")?.split(":") ?? [];
  return h("div", h("h1", t("Runs")),
    code && h("p", `${t(TABLES[name] ?? "Marks")}: ${t(code)} · `, h("a", { href: "#/runs" }, t("Show all runs")), " · ",
      h("span.dim", t("A run can count more than once."))),
    await filtered("runs", query, [
      ["words", "Search", "search"],
      ["outcome", "Outcome", ["AUTO", "ALLOW_DEGRADED", "ABSTAIN", "ESCALATE", "BLOCK"]],
      ["status", "Status", ["running", "waiting", "concluded", "cancelled", "failed"]],
      ...DATES,
    ], runList));
}
