async function send(path, body, headers = {}) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`v1/${path}`, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }), ...headers },
  });
  if (response.ok) return response;
  throw Object.assign(new Error((await response.json()).detail), { status: response.status });
}

const api = async (path, body) => (await send(path, body)).json();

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
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  }
}

// A form whose buttons each have a label and something to do. What goes wrong is shown in place.
function form(fields, buttons) {
  const problem = h("p.problem", { role: "alert" });
  const controls = h("fieldset", fields, Object.keys(buttons).map((label, at) =>
    h(at ? "button" : "button.primary", { value: label, formNoValidate: label === "Decline" }, t(label))));
  const onsubmit = async (event) => {
    event.preventDefault();
    controls.disabled = true;
    problem.textContent = "";
    try {
      await buttons[event.submitter.value]();
    } catch (error) {
      problem.textContent = error.message;
    }
    controls.disabled = false;
    controls.querySelector("input")?.focus();
  };
  return h("form", { onsubmit }, controls, problem);
}

const field = (label, more = {}) => h("input", { placeholder: t(label), ariaLabel: t(label), required: true, ...more });
