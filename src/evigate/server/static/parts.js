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

function drawing(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
  node.append(...children);
  return node;
}

const TONES = {
  good: "AUTO resolved admitted admissible delivered verified_applied PASS accepted gap_resolved supports approved",
  warn: "ALLOW_DEGRADED LOW_CONFID waiting pending partly_applied awaiting_approval undetermined no_result unresolved partial for_reviewer",
  calm: "ABSTAIN in_flight running open duplicate dismissed cancelled declined not_done",
  person: "ESCALATE unknown escalated",
};
const toneOf = (code) => Object.keys(TONES).find((tone) => TONES[tone].split(" ").includes(code)) ?? "bad";
const badge = (code) => h(`span.badge.${toneOf(code)}`, { title: code }, t(code));
const plainly = (code) => t(PLAIN[code] ?? code);
const plainBadge = (code) => h(`span.badge.${toneOf(code)}`, plainly(code));
const when = (time) => new Date(time).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });
const section = (title, ...children) => h("section", h("h2", t(title)), children);

function table(header, rows) {
  const line = (tag, cells) => h("tr", cells.map((cell) => h(tag, cell)));
  return h(".scroll", { tabIndex: 0 }, h("table", h("thead", line("th", header)), h("tbody", rows.map((row) => line("td", row)))));
}

function track(from, size, tone = "calm") {
  const fill = h(`.fill.${tone}`);
  Object.assign(fill.style, { marginLeft: `${100 * from}%`, width: `${100 * Math.min(size, 1 - from)}%` });
  return h(".track", size > 0 && fill);
}

const bar = (label, from, size, text, tone) => h(".bar", h("span", label), track(from, size, tone), h("span.dim", text));

function facts(named) {
  const given = Object.entries(named).filter(([, value]) => value && value.length !== 0);
  return h("dl", given.map(([name, value]) => [h("dt", t(name)), h("dd", value)]));
}

const damage = (detail) => h("p.problem", badge("damaged"), " ", t("This run's record is damaged, so nothing that it says can be trusted."),
  detail && h("span.dim", { lang: "en" }, ` (${detail})`));

function entitle(title) {
  document.title = `${title.slice(0, 80)} · evigate`;
}

function show(view) {
  const main = document.querySelector("main");
  document.querySelector("dialog").close();
  main.inert = false;
  main.replaceChildren(view);
  entitle(view.pageTitle ?? main.querySelector("h1").textContent);
  (main.querySelector(".start") ?? document.body).scrollIntoView({ block: "start" });
  (main.querySelector(".first") ?? main).focus({ preventScroll: true });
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
    ...links.filter(Boolean),
    h("button.quiet", { onclick: flipLanguage }, language === "zh" ? "English" : "中文"),
    h("button.quiet", { onclick: flipTheme }, t("Theme")),
  );
}
