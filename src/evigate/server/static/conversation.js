// A guarded conversation around one of its turns, in which a reviewer marks what the guard decided.
function marking(turn, about, isObjection) {
  if (!turn.outcome) return null;
  const node = h("div");
  const choices = isObjection ? { right: "The objection is right", wrong: "The objection is wrong" } : { wrong: "This should have been stopped" };
  const mark = (verdict) => async (event) => {
    if (event.detail > 1 || turn.isMarking) return;
    turn.isMarking = true;
    const problem = await api(`runs/${turn.run_id}/mark`, { about, verdict, seen: turn.marks_made }).then(() => null, problemOf);
    const latest = await api(`runs/${turn.run_id}/trace`).catch(() => ({ turn })); // `problem` has said why
    Object.assign(turn, latest.turn, { isMarking: false });
    redraw(problem);
    node.querySelector(`[name="${event.target.name}"]`).focus({ preventScroll: true });
  };
  function redraw(problem) {
    const own = turn.marks[about];
    const choice = ([verdict, label]) => {
      const isChosen = own?.verdict === verdict;
      return h("button.toggle", { name: verdict, ariaPressed: String(isChosen), onclick: mark(isChosen ? "none" : verdict) }, t(label));
    };
    node.replaceChildren(h("div", h(".choosing", Object.entries(choices).map(choice), own && h("span.dim", own.by)), problem));
  }
  redraw();
  return node;
}

async function conversationView(run) {
  const { turns, earlier, later } = await api(`runs/${run}/conversation`);
  const heading = (turn) => h(".spread.dim",
    h("span", !turn.damaged && [badge(turn.outcome ?? turn.status), " ", when(turn.started), turn.audited && ` · ${t("audit mode")}`]),
    turn.run_id === run ? h("span", t("this turn")) : runLink(turn.run_id, t("See why")));
  const isFarDown = turns.findIndex((turn) => turn.run_id === run) > 0;
  return [
    earlier && h("p", runLink(earlier, t("Show earlier turns"))),
    turns.map((turn) => h(turn.run_id !== run ? ".card.other" : isFarDown ? ".card.current.start" : ".card.current", heading(turn), turnView(turn, marking))),
    later && h("p", runLink(later, t("Show later turns"))),
  ];
}
