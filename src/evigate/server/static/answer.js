// An answer, and the passages behind it.
const SPARKLINE = /\n +[▁-█·]+/;
const SAMPLE = /^ {2}(?:Line \S+:|第 \S+ 行：)|^ {4}/;
const MARK = /\0(\d+)\0/;

function placeOf({ document, source, locator = {}, version }) {
  const lines = locator.lines ? `:${[...new Set(locator.lines)].join("-")}` : "";
  const parts = [(document || source) + lines, locator.page && `p. ${locator.page}`, locator.place, locator.heading];
  return parts.filter(Boolean).join(" › ") + (version ? ` (${version})` : "");
}

function plotOf({ plot: { values, marked }, locator }) {
  const known = values.filter((value) => value !== null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const x = (at) => (600 * at) / Math.max(1, values.length - 1);
  const y = (value) => 74 - (68 * (value - low)) / (high - low || 1);
  const line = values.map((value, at) =>
    value === null ? "" : `${(values[at - 1] ?? null) === null ? "M" : "L"}${x(at)} ${y(value)}h0`);
  const figure = (value) => value.toLocaleString(language, { maximumSignificantDigits: 4 });
  const label = `${figure(low)} – ${figure(high)}${marked.length ? `, ${t("with an unusual stretch")}` : ""}`;
  return h("span.plot",
    h("span.scale.dim", h("span", figure(high)), h("span", figure(low))),
    drawing("svg", { viewBox: "0 0 600 80", preserveAspectRatio: "none", role: "img", "aria-label": label },
      ...marked.map(([first, last]) => drawing("rect", { x: x(first) - 3, width: x(last) - x(first) + 6, height: 80 })),
      drawing("path", { d: line.join("") })),
    h("span.spread.dim", locator.time_range.map((time) => h("span", time))));
}

// A source's report on logs or metrics: a sentence to a line, samples as they were logged, a series as a plot.
function report(text, evidence, inline = (line) => line) {
  const plotted = evidence.plot && SPARKLINE.test(text);
  const lines = (plotted ? text.replace(SPARKLINE, "") : text).split("\n").map((line, at) => {
    if (SAMPLE.test(line)) return h("code.line", inline(line.slice(2)));
    const sentences = evidence.plot && at === 0 ? line.split(/(?<=\.) (?=[A-Z])|(?<=。) ?/) : [line.trim()];
    return sentences.map((each) => h("span.line", inline(each)));
  });
  return [lines, plotted && plotOf(evidence)];
}

const isReport = (evidence) => Boolean(evidence.locator?.time_range);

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

function passageText(evidence, claims = []) {
  const text = evidence.excerpt ?? evidence.text;
  if (isReport(evidence)) return report(text, evidence);
  if (!evidence.highlight) return marked(text, claims.filter((claim) => claim.evidence.includes(evidence.id)));
  const [letters, [start, end]] = [[...text], evidence.highlight];
  const part = (...range) => letters.slice(...range).join("");
  return [part(0, start), h("mark", part(start, end)), part(end)];
}

async function showPassage(evidence, result) {
  const dialog = document.querySelector("dialog");
  const [before, after] = [h("div"), h("div")];
  const quote = h("blockquote.text", passageText(evidence, result.claims));
  const link = /^https?:\/\//.test(evidence.url) && h("a", { href: evidence.url, target: "_blank", rel: "noopener" }, t("Open the original"));
  dialog.replaceChildren(
    h(".spread", h("h2", { id: "place" }, placeOf(evidence)), h("button", { onclick: () => dialog.close() }, t("Close"))),
    h(".reading", { tabIndex: 0 }, evidence.reason && badge(evidence.reason), link, before, quote, after));
  dialog.showModal();
  if (typeof api === "undefined" || isReport(evidence)) return; // a page in a file has only what the run saw
  try {
    const around = await api(`runs/${result.run_id}/evidence/${evidence.id}`);
    const shown = around.passages.map(({ heading, text }, at) =>
      h("div", heading !== around.passages[at - 1]?.heading && heading && h("h3", heading), text && h("p.text.dim", text)));
    const own = around.passages.findIndex(({ text }) => text === null) + 1;
    before.replaceChildren(...around.changed ? [h("p.dim", t("The document has changed since. This is what it said then."))] : shown.slice(0, own));
    after.replaceChildren(...shown.slice(own));
    (quote.querySelector("mark") ?? quote).scrollIntoView({ block: "center" });
  } catch (error) {
    after.replaceChildren(problemOf(error));
  }
}

// Tells the runtime's [1] from a document's own, which stands inside a claim or a quotation.
function withMarks({ text, claims, citations }) {
  const plain = text.replaceAll("\0", "");
  const quoted = [...plain.matchAll(/“[^”\n]*”/g)].map((found) => [found.index, found[0].length]);
  for (const said of claims.map((claim) => claim.text.replace(/^(?:[-*]|\d+[.)]) /, "").trim()).filter(Boolean)) {
    for (let at = -1; (at = plain.indexOf(said, at + 1)) >= 0; ) quoted.push([at, said.length]);
  }
  const sources = plain.lastIndexOf("\n[1] ");
  return plain.replace(/(?<=^|[\s\]])\[(\d+)\](?!\.?\w)/g, (mark, number, at) => {
    const isOwn = at > sources ? plain[at - 1] !== "\n" : quoted.some(([from, size]) => from <= at && at < from + size);
    return isOwn || !citations[number - 1] ? mark : `\0${number}\0`;
  });
}

// `offer` may add a control to each of the nearest passages.
function answerText(result, offer = () => null) {
  const opener = (spec, evidence, label) => h(spec, { title: placeOf(evidence), onclick: () => showPassage(evidence, result) }, label);
  const linked = (text) => text.split(MARK).map((part, at) =>
    at % 2 ? opener("button.cite", result.citations[part - 1], `[${part}]`) : part);
  const nearest = [...result.nearest];
  const block = (text) => {
    const lines = text.split("\n");
    const title = lines.length > 1 && /[:：]$/.test(lines[0]) && /^(- |\x001\0 )/.test(lines[1]) && h("strong.line", lines.shift());
    if (nearest.length && lines[0].startsWith(`- ${nearest[0].document || nearest[0].source}`) && lines.slice(1).every((x) => /^( {2}|$)/.test(x))) {
      const near = nearest.shift();
      return [title, h(".near", opener("button.place", near, placeOf(near)), h("p.text", passageText(near)), offer(near))];
    }
    if (lines.length > 2 && lines.every((line) => line.startsWith("|"))) {
      const [header, , ...rows] = lines.map((line) => line.split("|").slice(1, -1).map(linked));
      return table(header, rows);
    }
    const cited = !title && result.citations[text.match(MARK)?.[1] - 1];
    return h("p.text", title, cited && isReport(cited) ? report(text, cited, linked) : linked(lines.join("\n")));
  };
  return h(".answer", withMarks(result).split("\n\n").map(block));
}

const said = (turns) => turns.map(({ role, text }) => h(`p.text.turn.${role}`, text || h("em", t("I would rather not say."))));
