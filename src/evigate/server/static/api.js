// Requests, and the controls that make them.
async function send(path, body, headers = {}) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`v1/${path}`, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }), ...headers },
  });
  if (response.ok) return response;
  if (response.status === 401 && token === sessionStorage.getItem("token") && token) signOut("This token is not valid, or was revoked. Ask for a new one.");
  const { detail } = await response.json().catch(() => ({})); // a proxy's error is no JSON
  throw Object.assign(new Error(detail), { status: response.status });
}

const api = async (path, body, headers) => (await send(path, body, headers)).json();
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// EventSource cannot send a token, so the stream is read here. A lost connection is taken up where it broke.
async function follow(run, onProgress, wanted) {
  let seen = "-1";
  while (wanted()) {
    try {
      const stream = (await send(`runs/${run}/events`, null, { "Last-Event-ID": seen })).body;
      const reader = stream.pipeThrough(new TextDecoderStream()).getReader();
      for (let held = "", piece; !(piece = await reader.read()).done; ) {
        const events = (held + piece.value).split("\n\n");
        held = events.pop();
        for (const [, id, kind, data] of events.map((e) => e.match(/^id: (.*)\nevent: (.*)\ndata: (.*)$/s)).filter(Boolean)) {
          if (kind === "result") return JSON.parse(data);
          seen = id;
          onProgress(JSON.parse(data));
        }
      }
    } catch (error) {
      if (error.status && error.status < 500) throw error;
      onProgress(t("The service cannot be reached. Trying again…"));
      await pause(1000);
    }
  }
}

// For as long as `node` is in the page. A refresh that fails is made up for by the next.
async function keepFresh(node, refresh) {
  for (await pause(4000); node.isConnected; await pause(4000)) {
    if (!document.hidden) await refresh().catch(console.warn);
  }
}

const PROBLEMS = {
  401: "Please sign in again.",
  403: "You are not allowed to do that.",
  404: "There is nothing at this address that you may see.",
  409: "That is no longer possible: something has changed.",
  413: "That is too long. Please shorten it.",
  422: "That could not be accepted. It may be empty, too long, or out of date.",
  429: "The service is busy. Please try again in a moment.",
};

// The service's own wording is English, and written for engineers.
function explained({ status, message }) {
  const detail = isOperator() && status && status !== 404 && message && h("span", { lang: "en" }, ` ${message}`);
  if (detail && [409, 422].includes(status)) return [t("That was not done:"), detail];
  if (!status) return t("The service cannot be reached. Check your connection, and try again.");
  return [t(PROBLEMS[status] ?? "Something went wrong in the service. Please try again."), detail && h("span.dim", detail)];
}

const problemOf = (error) => h("p.problem", { role: "alert" }, explained(error));

// Fields, and buttons that each have something to do. Enter presses nothing, unless `onEnter` names a button.
function controls(fields, buttons, onEnter) {
  const problem = h("div");
  const press = (label) => async (event) => {
    event.preventDefault();
    if (event.detail > 1 || group.disabled) return; // the second click of a double click
    const focused = document.activeElement;
    problem.replaceChildren();
    const doing = buttons[label]();
    group.disabled = true;
    try {
      await doing;
    } catch (error) {
      problem.replaceChildren(problemOf(error));
    }
    group.disabled = false;
    if (document.activeElement === document.body) focused.focus({ preventScroll: true });
  };
  const labels = Object.keys(buttons).filter((label) => buttons[label]);
  const group = h("fieldset", fields, labels.map((label, at) =>
    h(at ? "button" : "button.primary", { type: "button", onclick: press(label) }, t(label))));
  // While Chinese is being typed, Enter picks the characters. Safari tells that only by the code 229.
  group.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    if (event.repeat) event.preventDefault();
    else if (onEnter && event.target.matches("input") && !event.isComposing && event.keyCode !== 229) press(onEnter)(event);
  };
  return h(".controls", group, problem);
}

// What was typed under a `key` outlives every redrawing, but is never shown to another person.
const drafts = new Map();
let typist = null;

function keepDraftsOf(person) {
  if (person !== typist) drafts.clear();
  typist = person;
}

function field(label, key, more = {}, tag = "input") {
  const oninput = ({ target }) => target.draft && drafts.set(target.draft, target.value);
  return h(tag, { placeholder: t(label), ariaLabel: t(label), required: true, oninput, draft: key }, more, drafts.has(key) && { value: drafts.get(key) });
}

function isFilled(input) {
  if (!input.value.trim()) input.value = "";
  input.setCustomValidity(input.value ? "" : t("Please fill this in."));
  return input.reportValidity();
}

// Draws `load`'s pages one after another, with a button for the next.
async function paged(load, draw, label = "More") {
  const more = h("div");
  async function next(cursor) {
    const page = await load(cursor ? `&cursor=${encodeURIComponent(cursor)}` : "");
    await draw(page.runs, !cursor);
    more.replaceChildren(page.next ? controls([], { [label]: () => next(page.next) }) : "");
  }
  await next();
  return more;
}
