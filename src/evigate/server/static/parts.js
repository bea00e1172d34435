// The only way in which anything reaches the page. Strings become text nodes, never markup.
function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes);
  for (const child of children.flat(Infinity)) {
    if (child?.constructor === Object) Object.assign(node, child);
    else if (child || child === 0) node.append(child);
  }
  return node;
}

const TONES = {
  good: "AUTO resolved admitted admissible delivered verified_applied PASS accepted gap_resolved",
  warn: "ALLOW_DEGRADED LOW_CONFID waiting awaiting_approval undetermined no_result unresolved",
  calm: "ABSTAIN running open duplicate dismissed cancelled declined",
  person: "ESCALATE unknown escalated",
};
const toneOf = (code) => Object.keys(TONES).find((tone) => TONES[tone].split(" ").includes(code)) ?? "bad";
const badge = (code) => h(`span.badge.${toneOf(code)}`, { title: code }, t(code));
const when = (time) => new Date(time).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });
const section = (title, ...children) => h("section", h("h2", t(title)), children);

function table(header, rows) {
  const line = (tag, cells) => h("tr", cells.map((cell) => h(tag, cell)));
  return h(".scroll", h("table", h("thead", line("th", header)), h("tbody", rows.map((row) => line("td", row)))));
}

function bar(label, from, size, text, tone = "calm") {
  const fill = h(`.fill.${tone}`);
  Object.assign(fill.style, { marginLeft: `${100 * from}%`, width: `${100 * Math.min(size, 1 - from)}%` });
  return h(".bar", h("span", label), h(".track", size > 0 && fill), h("span.dim", text));
}

function placeOf({ document, source, locator = {}, version }) {
  const lines = locator.lines ? `:${[...new Set(locator.lines)].join("-")}` : "";
  const parts = [(document || source) + lines, locator.page && `p. ${locator.page}`, locator.place, locator.heading];
  return parts.filter(Boolean).join(" › ") + (version ? ` (${version})` : "");
}

// Whole sentences that a claim quotes; where it quotes none, the words that it shares.
function marked(excerpt, claims) {
  const pattern = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replace(/\s+/g, "\\s+");
  const sentences = claims.flatMap((claim) => claim.text.split(/(?<=[.!?])\s+|(?<=[。！？])|\n/));
  const quoted = sentences.map((each) => pattern(each.trim())).filter((p) => p && new RegExp(p).test(excerpt));
  const words = claims.flatMap((claim) => claim.text.match(/\p{Script=Han}{2}|[\p{L}\d]{4,}|\d+/gu) ?? []);
  const wanted = quoted.length ? quoted : words;
  if (!wanted.length) return excerpt;
  return excerpt.split(new RegExp(`(${wanted.join("|")})`, "i")).map((part, at) => (at % 2 ? h("mark", part) : part));
}

function showExcerpt(evidence, claims) {
  const dialog = document.querySelector("dialog");
  const citing = claims.filter((claim) => claim.evidence.includes(evidence.id));
  dialog.replaceChildren(
    h("h2", placeOf(evidence)),
    h("p.dim", `${evidence.source} · ${evidence.id} `, evidence.reason && badge(evidence.reason)),
    h("blockquote.text", marked(evidence.excerpt ?? evidence.text, citing)),
    h("button", { onclick: () => dialog.close() }, t("Close")),
  );
  dialog.showModal();
}

function answerText(result) {
  const linked = (text) =>
    text.split(/(\[\d+\])/).map((part, at) => {
      const cited = at % 2 && result.citations[part.slice(1, -1) - 1];
      const open = { title: cited && placeOf(cited), onclick: () => showExcerpt(cited, result.claims) };
      return cited ? h("button.cite", open, part) : part;
    });
  const block = (text) => {
    const lines = text.split("\n");
    if (lines.length > 2 && lines.every((line) => line.startsWith("|"))) {
      const [header, , ...rows] = lines.map((line) => line.split("|").slice(1, -1));
      return table(header, rows);
    }
    const isList = lines.length > 1 && /[:：]$/.test(lines[0]) && /^(- |\[1\] )/.test(lines[1]);
    return h("p.text", isList ? [h("strong", lines[0]), "\n", linked(lines.slice(1).join("\n"))] : linked(text));
  };
  return h(".answer", result.text.split("\n\n").map(block));
}

function frame(links, redraw) {
  const root = document.documentElement;
  const dark = () => (root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches);
  const flipTheme = () => (root.dataset.theme = remembered("theme", dark() ? "light" : "dark"));
  const flipLanguage = () => {
    language = remembered("language", language === "zh" ? "en" : "zh");
    redraw();
  };
  root.lang = language;
  root.dataset.theme = remembered("theme") ?? root.dataset.theme ?? "";
  document.querySelector("header").replaceChildren(
    h("strong.brand", "evigate"),
    h("nav", links),
    h("button.quiet", { onclick: flipLanguage }, language === "zh" ? "English" : "中文"),
    h("button.quiet", { onclick: flipTheme }, t("Theme")),
  );
}
