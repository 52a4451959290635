"use strict";

const DATA = JSON.parse(document.getElementById("data").textContent);

/** Offers text or a Blob as a download. */
function save(name, type, contents) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([contents], { type }));
  link.download = name;
  link.click();
}
