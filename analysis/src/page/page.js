for (const button of document.querySelectorAll(".save-svg")) {
  const figure = button.closest("figure");
  button.onclick = () => {
    const text = new XMLSerializer().serializeToString(figure.querySelector("svg"));
    save(`${figure.dataset.name}.svg`, "image/svg+xml", text);
  };
}

for (const button of document.querySelectorAll(".save-csv")) {
  button.onclick = () => save(`${button.closest(".table").dataset.name}.csv`, "text/csv", button.dataset.csv);
}

document.getElementById("save-json").onclick = () =>
  save("numbers.json", "application/json", JSON.stringify(DATA, null, 2));
