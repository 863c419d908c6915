const axisStyle = { gridcolor: "#e8ebf0", zerolinecolor: "#b9c1cc", automargin: true };
const houseStyle = {
  layout: {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#1b2430" },
    colorway: ["#1f6fd0", "#d9480f", "#0f9d78", "#8e5bd0", "#d4a017", "#5b6675", "#d6569c", "#27a6c4"],
    margin: { l: 60, r: 16, t: 28, b: 44 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    xaxis: axisStyle,
    yaxis: axisStyle,
  },
};
// No button may send a report anywhere.
const plotOptions = { responsive: true, displaylogo: false, showSendToCloud: false, modeBarButtonsToRemove: ["select2d", "lasso2d"] };

// Resolves, and sets data-drawn on the body, when every figure is on the page.
const drawn = Promise.all(
  Object.entries(figures).map(([id, figure]) =>
    Plotly.newPlot(id, figure.data, { template: houseStyle, ...figure.layout }, plotOptions),
  ),
).then(() => (document.body.dataset.drawn = "true"));

for (const command of document.querySelectorAll("code.command")) {
  command.title = "Click to copy";
  command.addEventListener("click", () =>
    navigator.clipboard?.writeText(command.textContent).then(
      () => {
        command.classList.add("copied");
        setTimeout(() => command.classList.remove("copied"), 1200);
      },
      () => {}, // the click has selected the text, to copy by hand
    ),
  );
}
