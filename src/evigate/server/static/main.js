const VIEWS = { ask: ["Ask", askView], runs: ["Runs", runsView], review: ["Review", reviewView], stats: ["Statistics", statsView] };
let drawn = 0;

function signIn() {
  const token = field("Token", { type: "password", className: "first" });
  const enter = async () => {
    sessionStorage.setItem("token", token.value.trim());
    await api("me");
    await draw();
  };
  return h(".narrow", h("h1", t("Sign in")), h("p.dim", t("This service needs a token.")), form(token, { "Sign in": enter }));
}

function links(me, current) {
  const offered = Object.keys(VIEWS).slice(0, isOperator(me) ? 4 : 2);
  const signOut = () => {
    sessionStorage.clear();
    draw();
  };
  return [
    offered.map((name) => h("a", { href: `#/${name}`, ariaCurrent: name === current ? "page" : null }, t(VIEWS[name][0]))),
    me.tenant && h("button.quiet", { onclick: signOut, title: `${me.name} · ${me.role}` }, t("Sign out")),
  ];
}

async function draw() {
  const turn = ++drawn;
  const [, named, id, query] = location.hash.match(/^#\/(\w+)(?:\/([\w-]+))?(?:\?(.*))?$/) ?? [];
  const name = Object.hasOwn(VIEWS, named) ? named : "ask";
  let [me, view] = [];
  try {
    me = await api("me");
    view = await VIEWS[name][1](me, id, new URLSearchParams(query));
  } catch (error) {
    view = error.status === 401 ? signIn() : h("p.problem", { role: "alert" }, error.message);
  }
  if (turn !== drawn) return; // a later address has taken over
  frame(me ? links(me, name) : [], draw);
  const main = document.querySelector("main");
  main.replaceChildren(view);
  (main.querySelector(".first") ?? main).focus({ preventScroll: true });
}

addEventListener("hashchange", draw);
draw();
