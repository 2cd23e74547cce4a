// Shows those entries of the search page that hold every word of the query.

const MOST = 60;

const folded = (text) => text.normalize("NFKD").toLowerCase().replace(/[\p{M}–-]/gu, "");
const list = document.querySelector(".found");

if (list) {
  const field = document.querySelector("input[name=q]");
  const entries = [...list.children].map((entry) => ({ entry, text: folded(entry.textContent) }));

  const show = () => {
    const words = folded(field.value).split(/\s+/).filter(Boolean);
    const found = entries.filter(({ text }) => words.length && words.every((word) => text.includes(word)));
    const shown = new Set(found.slice(0, MOST));
    for (const each of entries) each.entry.hidden = !shown.has(each);
    const more = found.length > MOST ? ` The first ${MOST} are shown.` : "";
    document.querySelector(".count").textContent = words.length ? `${found.length} found.${more}` : "Type a word.";
  };

  field.value = new URLSearchParams(location.search).get("q") ?? "";
  field.addEventListener("input", () => {
    history.replaceState(null, "", `?${new URLSearchParams({ q: field.value })}`);
    show();
  });
  show();
}
