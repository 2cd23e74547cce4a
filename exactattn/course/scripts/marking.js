// What an answer earns on the test points. It follows course/answers.py, which proves where this only tests.
import { size } from "./formulas.js";
import { filled } from "./points.js";
import { Typo } from "./tokens.js";
import { entriesOf, evaluate, isClose, kindOf, shapeOf, shown } from "./values.js";

function place(exercise, point) {
  const numbers = [...point].map(([name, x]) => `${exercise.symbols[name].printed} = ${shown(x)}`);
  return numbers.length ? `At ${numbers.join(", ")}` : "As it stands";
}

function refutation(exercise, point, answer) {
  if (!entriesOf(answer).every(Number.isFinite)) return `${place(exercise, point)}, your formula is not defined.`;
  const claim = exercise.claims.find((each) => !evaluate(each, filled(point, answer)));
  if (!claim) return null;
  const gives = `${place(exercise, point)}, your formula gives ${shown(answer)}`;
  if (!"=≠<≤>≥".includes(claim[0])) return `${gives}, and the statement is false.`;
  const [left, right] = claim.slice(1).map((side) => evaluate(side, filled(point, answer)));
  const sides = [left, right].every((x) => entriesOf(x).every(Number.isFinite));
  if (!sides) return `${gives}, and a side of the statement is not defined.`;
  return `${gives}. The statement then says that ${shown(left)} ${claim[0]} ${shown(right)}.`;
}

// The status is "agrees", "false", "not asked" or "untested". Throws a Typo.
export function mark(exercise, points, formula) {
  if (!points.length) return { status: "untested", text: "The page found no numbers at which to test this." };
  const answers = points.map((point) => evaluate(formula, point));
  for (const [k, point] of points.entries()) {
    const wanted = evaluate(exercise.answer, point);
    if (shapeOf(answers[k]) !== shapeOf(wanted)) {
      const other = kindOf(answers[k]) === kindOf(wanted) ? "one of another size" : kindOf(answers[k]);
      throw new Typo(`The ? stands for ${kindOf(wanted)}, and your formula gives ${other}.`);
    }
  }
  const equals = (tree) => points.every((point, k) => isClose(answers[k], evaluate(tree, point)));
  const hint = equals(exercise.answer) ? "" : exercise.slips.find(({ tree }) => equals(tree))?.hint;
  for (const [k, point] of points.entries()) {
    const text = refutation(exercise, point, answers[k]);
    if (text) return { status: "false", text: `False. ${text}`, hint };
  }
  if (exercise.unique && !equals(exercise.answer)) {
    const text = "The statement holds on every test, but this is not the answer that was asked for.";
    return { status: "not asked", text, hint: hint ?? "Read again what the exercise asks." };
  }
  if (size(formula) > exercise.longest) {
    return { status: "not asked", text: "It is not worked out.", hint: "Simplify it." };
  }
  return { status: "agrees", text: `It agrees on every test, at ${points.length} points. That is no proof yet.` };
}
