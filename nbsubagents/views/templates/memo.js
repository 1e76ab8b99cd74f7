for (const place of document.querySelectorAll("[data-plotly]")) {
  const figure = JSON.parse(place.dataset.plotly);
  // A fixed width, since a chart is not drawn again for the printer.
  figure.layout = { ...figure.layout, width: Math.min(place.clientWidth, 660) };
  // WebGL may be missing, and does not always print.
  for (const trace of figure.data ?? []) if (trace.type === "scattergl") trace.type = "scatter";
  figure.config = { displayModeBar: false };
  place.replaceChildren();
  Plotly.newPlot(place, figure);
}
