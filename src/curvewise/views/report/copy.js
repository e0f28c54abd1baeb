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
