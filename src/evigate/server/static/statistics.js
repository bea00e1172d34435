// Counting runs. Each figure leads to the runs behind it.
const TABLES = {
  guard: "Guarded turns", objections: "What was objected to", denials: "Denied writes, by rule", pauses: "Pauses", replies: "Guarded replies",
  outcomes: "Outcomes", attribution: "Why runs fell short", attempts: "Attempts", stop_reasons: "Stop reasons",
  rejections: "Rejected evidence", withheld: "Withheld claims", marks: "Marks",
};

const BEFELL = ["caught", "repaired", "denied", "paused"];
const runsBehind = (query, figure) => `#/runs?${new URLSearchParams([...query, ["figure", figure]])}`;

function byDay(days, query) {
  const most = Math.max(...Object.values(days).flatMap(Object.values));
  const cell = (day, name) => {
    const count = days[day][name];
    const [from, to] = [`${day}T00:00:00.000Z`, `${day}T23:59:59.999Z`];
    const [since, until] = [query.get("since") > from ? query.get("since") : from, query.get("until") < to ? query.get("until") : to];
    const link = count && h("a", { href: runsBehind([["since", since], ["until", until]], `guard:${name}`), ariaLabel: `${day} ${t(name)} ${count}` }, count.toLocaleString());
    return count ? h(".count", link, track(0, count / most)) : h(".count.dim", "0");
  };
  const rows = Object.keys(days).reverse().map((day) => [day, ...BEFELL.map((name) => cell(day, name))]);
  return rows.length > 0 && h(".card.days", section("Guarded turns by day, in UTC", table([t("Day"), ...BEFELL.map(t)], rows)));
}

function stopped(sentences) {
  const rows = sentences.map(({ run_id, reason, text }) => [runLink(run_id, text || run_id), badge(reason)]);
  return rows.length > 0 && h(".card.days", section("The latest objections", table([t("What"), t("Why")], rows)));
}

function statistics(stats, query) {
  const plot = (title, counts, labelOf, toneFor) => {
    const most = Math.max(...Object.values(counts));
    const bars = Object.entries(counts).map(([code, n]) => bar(labelOf(code), 0, n / most, n.toLocaleString(), toneFor(code)));
    return bars.length > 0 && h(".card", section(title, bars));
  };
  const counted = Object.entries(TABLES).map(([name, title]) => {
    const link = (code) => h("a", { href: runsBehind(query, `${name}:${code}`) }, t(code));
    return plot(title, stats[name], link, ["outcomes", "attempts", "rejections", "withheld"].includes(name) ? toneOf : () => "calm");
  });
  const latency = Object.entries(stats.latency).flatMap(([name, x]) => [[`${t(name)} p50`, x.end_p50], [`${t(name)} p95`, x.end_p95]]);
  return h("div",
    h("p.dim", h("a", { href: `#/runs?${query}` }, `${(stats.runs + stats.damaged).toLocaleString()} ${t("runs")}`), ` · ${stats.tokens.toLocaleString()} ${t("tokens")}`,
      stats.verified < stats.runs && ` · ${t("checked for damage just now:")} ${stats.verified.toLocaleString()}`),
    stats.damaged > 0 && h("p.problem", `${t("Damaged, and not counted:")} ${stats.damaged} `, stats.damaged_runs.map((run) => [runLink(run, run), " "])),
    byDay(stats.days, inOwnZone(query)), stopped(stats.stopped),
    h(".pair", counted, plot("Latency, ms", Object.fromEntries(latency), String, () => "calm")));
}

async function statsView(id, query) {
  return h("div", h("h1", t("Statistics")), await filtered("stats", query, DATES, async (sent) => statistics(await api(`stats?${sent}`), query)));
}
