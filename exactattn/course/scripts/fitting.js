// Formulas wrap between their pieces. A piece that is still too wide is set smaller, and only then scrolls.

const SMALLEST = 0.55;

function fit() {
  for (const holder of document.querySelectorAll(".formulas > div")) {
    holder.style.fontSize = "";
    for (let size = 0.95; size > SMALLEST && holder.scrollWidth > holder.clientWidth; size -= 0.05) {
      holder.style.fontSize = `${size}em`;
    }
    if (holder.scrollWidth > holder.clientWidth) holder.tabIndex = 0;
  }
}

document.fonts.ready.then(fit);
document.addEventListener("toggle", fit, true);
window.addEventListener("resize", fit);
