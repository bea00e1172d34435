(function draw() {
  frame([], draw);
  document.querySelector("main").replaceChildren(runView(JSON.parse(document.getElementById("trace").textContent)));
})();
