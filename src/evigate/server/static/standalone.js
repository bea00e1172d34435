(function draw() {
  frame([], draw);
  show(runView(JSON.parse(document.getElementById("trace").textContent)));
})();
