const VIEWS = {
  ask: ["Ask", askView], runs: ["Runs", runsView], review: ["Review", reviewView],
  marks: ["Marks", marksView], stats: ["Statistics", statsView],
};
let me = null;
let notice = ""; // why the user was signed out
let cameFrom = "#/runs"; // where a run's page leads back to
let drawn = 0;

const isOperator = () => ["reviewer", "admin"].includes(me?.role);
const offered = () => Object.keys(VIEWS).slice(me.can_ask ? 0 : 1, isOperator() ? undefined : 2);

function signOut(why = "") {
  sessionStorage.clear();
  if (!(notice = why)) drafts.clear();
  draw();
}

function signIn() {
  const token = field("Token", null, { type: "password", className: "first" });
  const enter = async () => {
    if (!isFilled(token)) return;
    const [found] = token.value.match(/evg_[\w-]+/) ?? []; // mail and chat put quotes around it
    if (!found) return signOut("That is not a token. A token begins with evg_.");
    sessionStorage.setItem("token", found);
    notice = "";
    await draw();
  };
  return h(".narrow", h("h1", t("Sign in")), h("p.dim", t("This service needs a token.")),
    controls(token, { "Sign in": enter }, "Sign in"), notice && h("p.problem", { role: "alert" }, t(notice)));
}

function links(current) {
  return [
    h("nav", offered().map((name) => h("a", { href: `#/${name}`, ariaCurrent: name === current ? "page" : null }, t(VIEWS[name][0])))),
    me.tenant && h("span.dim.who", `${me.name} · ${t(me.role)}`),
    me.tenant && h("button.quiet", { onclick: () => signOut() }, t("Sign out")),
  ];
}

// Changes the address, so that a link shares what is shown, and draws nothing.
function showAddress(hash) {
  history.replaceState(null, "", hash);
  cameFrom = hash;
}

async function draw() {
  const turn = ++drawn;
  const [, named, id, query] = location.hash.match(/^#\/(\w+)(?:\/([^?]+))?(?:\?(.*))?$/) ?? [];
  let name = Object.hasOwn(VIEWS, named) ? named : "ask";
  document.querySelector("main").inert = true; // or what is typed meanwhile would go to the view that is leaving
  if (name !== "runs" || !id) cameFrom = location.hash || "#/ask";
  let view;
  try {
    me = await api("me");
    keepDraftsOf(`${me.tenant}/${me.name}`);
    if (name === "ask" && !me.can_ask) name = "runs";
    if (!offered().includes(name)) throw { status: 403 };
    view = await VIEWS[name][1](name === named ? id : undefined, new URLSearchParams(query));
  } catch (error) {
    if (error.status === 401) me = null;
    view = error.status === 401 ? signIn()
      : h(".narrow", h("h1", t(VIEWS[name][0])), problemOf(error), controls([], { "Try again": draw }));
  }
  if (turn !== drawn) return; // a later address has taken over
  frame(me ? links(name) : [], draw);
  show(view);
}

addEventListener("hashchange", draw);
draw();
