// Buttons that copy the command or the flags on them.

for (const button of document.querySelectorAll("button.copy")) {
  button.onclick = async () => {
    getSelection().selectAllChildren(button.firstChild); // to copy by hand, where the clipboard is closed to pages
    const copied = await navigator.clipboard?.writeText(button.textContent).then(() => true, () => false);
    for (const other of document.querySelectorAll(".copied")) other.classList.remove("copied");
    button.classList.toggle("copied", Boolean(copied));
  };
}
