// The form under each exercise: it typesets the answer as it is typed, and marks it on request.
import { inPython, readFormula } from "./formulas.js";
import { mark } from "./marking.js";
import { recall, remember } from "./memory.js";
import { testPoints } from "./points.js";
import { orTypo, Typo } from "./tokens.js";
import { typeset } from "./typesetting.js";

for (const form of document.querySelectorAll("form.answer")) {
  const find = (selector) => form.querySelector(selector);
  const exercise = JSON.parse(form.dataset.exercise);
  const [field, keys] = [find("input"), [...form.querySelectorAll(".keys button")]];
  const drawName = (name) => keys[exercise.names.indexOf(name)].querySelector("mrow").cloneNode(true);
  const read = () => readFormula(field.value, exercise.names);
  let points = null;

  const report = ({ status = "", text = "", hint = "" }) => {
    form.dataset.status = status;
    find(".verdict").textContent = text;
    find(".hint").textContent = hint ? `Hint: ${hint}` : "";
    find(".proof").hidden = !["agrees", "untested"].includes(status);
    remember(form.id, { typed: field.value, checked: status !== "" });
  };

  const preview = () => {
    const formula = orTypo(read);
    find(".preview").replaceChildren(formula instanceof Typo ? "" : typeset(formula, drawName));
    find(".proof pre").textContent = formula instanceof Typo ? "" : `${exercise.command}='${inPython(formula)}'`;
    report({});
  };

  const check = () => {
    points ??= testPoints(exercise);
    const earned = orTypo(() => mark(exercise, points, read()));
    report(earned instanceof Typo ? { status: "unread", text: earned.message } : earned);
  };

  for (const key of keys) {
    key.addEventListener("click", () => {
      field.setRangeText(key.value, field.selectionStart, field.selectionEnd, "end");
      field.focus();
      preview();
    });
  }
  field.addEventListener("input", preview);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    check();
  });

  const before = recall(form.id);
  field.value = before?.typed ?? "";
  preview();
  if (before?.checked) check();
  form.hidden = false;
}
