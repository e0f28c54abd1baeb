// Shows a formula's source and copies it. Where the clipboard is refused, the text is left selected.
for (const button of document.querySelectorAll("button[data-source]")) {
  button.addEventListener("click", async () => {
    const box = button.parentElement.querySelector("textarea");
    const status = button.parentElement.querySelector("[role=status]");
    box.value = button.dataset.source;
    box.hidden = false;
    try {
      await navigator.clipboard.writeText(box.value);
      status.textContent = `${button.textContent} copied`;
    } catch {
      box.select();
      status.textContent = document.execCommand("copy") ? `${button.textContent} copied` : "Copy the text below";
    }
  });
}

// A term cannot break, so one that is wider than the screen is set smaller. Past a limit it scrolls.
function fitEquations() {
  for (const equation of document.querySelectorAll(".equation")) {
    equation.style.fontSize = "";
    const room = equation.clientWidth / equation.scrollWidth;
    const size = parseFloat(getComputedStyle(equation).fontSize);
    if (room < 1) equation.style.fontSize = `${Math.max(0.97 * room, 0.65) * size}px`;
  }
}
addEventListener("resize", fitEquations);
fitEquations();
