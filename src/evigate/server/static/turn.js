// A guarded agent's turn: each step in its place, and what became of each sentence.
const FATES = {
  supported: "good", unverified: "warn", cut: "bad", cut_with_another: "calm",
};

// Where the page is served, `marking` gives the controls with which a reviewer marks a decision.
function turnView(turn, marking = () => null) {
  if (turn.damaged) return damage();
  if (turn.erased) return h("p.dim", t("This turn was erased."));
  const VIEW = { look_up: lookUpStep, write: writeStep, draft: wordsStep, remark: wordsStep, reply: wordsStep };
  return turn.steps.map((step) => VIEW[step.kind]?.(step, turn, marking)
    ?? h(`p.text.turn.${step.kind === "user" ? "user" : "assistant"}`, step.text));
}

const callOf = (step) => h("code", `${step.tool} ${step.arguments}`);
const resultsOf = (step) => step.results.length > 0 && h(".results", { tabIndex: 0 }, step.results.map((text) => h("code.line", text)));

const lookUpStep = (step) => h("details.step",
  h("summary", t("Look-up"), " ", callOf(step), " ", badge(step.status)), step.why && h("p.text.dim", step.why), resultsOf(step));

function writeStep(step, turn, marking) {
  const wasPut = ["not_asked", "no_basis", "sent_again", "condition"].includes(step.objection);
  const isPersons = ["not_approved", "not_sent"].includes(step.objection); // the guard decided nothing
  const lead = wasPut ? (turn.audited ? "It would have been put to a person:" : "It was put to a person:")
    : turn.audited ? "Blocking would have denied it:" : "It was denied:";
  return h(".step.written",
    h("p", t("Write"), " ", callOf(step), " ", badge(step.status), step.text && h("span.dim", ` ${t("approved by")} ${t(step.text)}`)),
    step.objection && h(`p.text.receipt.${wasPut ? "warn" : "bad"}`, t(lead), " ", h("strong", step.rule ?? t(step.objection)), step.why && ` · ${step.why}`),
    step.would_ask && !step.objection && h("p.receipt.warn", t("It would have been put to a person:"), " ", t(step.would_ask)),
    resultsOf(step), !isPersons && marking(turn, step.id, Boolean(step.objection)));
}

function wordsStep(step, turn, marking) {
  const written = step.stretches.map((stretch) => stretch.text).join("");
  const about = h("div", { ariaLive: "polite" });
  const open = (sentence) => about.replaceChildren(sentenceNote(sentence, turn, marking));
  const marked = h("p.text.turn.assistant", step.stretches.map((stretch) => stretch.key ? sentenceView(stretch, open) : stretch.text));
  const titled = (title, ...content) => h("div", h("h3.dim", t(title)), content);
  const plain = (text) => h("p.text.turn.assistant", text || h("em", t("nothing")));
  const sides = step.kind === "draft" ? [titled("A draft, which was sent back", marked)]
    : step.blocked !== null ? [titled("What the user saw", marked), titled("What blocking would have done", plain(step.blocked))]
    : written && written !== step.text ? [titled("What the user saw", plain(step.text)), titled("What the agent wrote", marked)]
    : [written ? marked : plain(step.text)];
  const objections = step.stretches.filter((stretch) => stretch.fate === "cut");
  return h(`.words.${step.kind}${turn.audited ? ".audited" : ""}`, h(sides.length > 1 ? ".pair" : "div", sides), objections.map((cut) => sentenceNote(cut, turn, marking)), about);
}

// A button could not break across lines. What is cut has its note in sight already.
function sentenceView(sentence, open) {
  const node = h(`span.sentence.${sentence.fate}.${FATES[sentence.fate] ?? "plain"}`, { title: t(sentence.fate) }, sentence.text);
  if (sentence.fate.startsWith("cut")) return node;
  const onkeydown = (event) => {
    if (!["Enter", " "].includes(event.key)) return;
    event.preventDefault();
    open(sentence);
  };
  return Object.assign(node, { role: "button", tabIndex: 0, onclick: () => open(sentence), onkeydown });
}

function sentenceNote(sentence, turn, marking) {
  const tone = FATES[sentence.fate] ?? "calm";
  const proof = (found) => [
    h("p.dim", placeOf(found)),
    h("blockquote.text.results", { tabIndex: 0 }, quoted(found.text, sentence)),
  ];
  return h(`.note.${tone}`,
    h("p.text", h(`span.badge.${tone}`, t(sentence.reason ?? sentence.fate)), " ", sentence.text),
    sentence.why && h("p.text.dim", { lang: "en" }, sentence.why), sentence.proofs.map(proof), sentence.steps.map((step) => h("code.line", step)),
    marking(turn, sentence.key, sentence.fate === "cut"));
}

// The judge's own quotations where they stand as they are, and else the words that the sentence shares.
function quoted(text, sentence) {
  const found = sentence.quotes.filter((quote) => text.includes(quote));
  return marked(text, (found.length ? found : [sentence.text]).map((quote) => ({ text: quote })));
}

const legend = (turn) => h(turn.audited ? "p.dim.legend.audited" : "p.dim.legend", Object.entries(FATES).map(([fate, tone]) => [h(`span.sentence.${fate}.${tone}`, t(fate)), " "]),
  t("Choose a sentence to see its proof."));
