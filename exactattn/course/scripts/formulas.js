// Reading what was typed as a tree [operation, ...arguments], like those that forms.py writes.
import { spelledOut, Typo } from "./tokens.js";
import { evaluate } from "./values.js";

const HIGHEST_POWER = 64;

// A dot binds more loosely than a product, so that a·Wb is a·(Wb).
jsep.addBinaryOp("@", 9.5);
jsep.addBinaryOp("^", 11);

function power(base, exponent) {
  if (base[0] === "neg") return ["neg", power(base[1], exponent)]; // jsep reads −x^2 as (−x)^2
  if (exponent[0] === "T") return ["transpose", base];
  const isConstant = !JSON.stringify(exponent).match(/"(name|call|T)"/);
  const n = isConstant ? evaluate(exponent) : NaN;
  if (!Number.isInteger(n) || n === 0 || Math.abs(n) > HIGHEST_POWER) {
    throw new Typo(`A power must be a whole number, not 0, of size up to ${HIGHEST_POWER}. For a root, write sqrt(…).`);
  }
  if (base[0] === "power") throw new Typo("A power of a power needs brackets.");
  return ["power", base, n];
}

function call(node, names) {
  const [name, args] = [node.callee.name, node.arguments.map((arg) => tree(arg, names))];
  const own = /^n\d/.test(name) ? names[name.slice(1)] : null;
  const count = own?.parameters.length ?? (["dot", "max", "min"].includes(name) ? 2 : 1);
  if (args.length !== count) throw new Typo(`${own?.printed ?? name} takes ${count} argument${count > 1 ? "s" : ""}.`);
  if (name === "dot") return ["group", [name, ...args.map((arg) => ["group", arg])]];
  return own ? ["call", own, ...args] : [name, ...args];
}

function tree(node, names) {
  switch (node.type) {
    case "Literal":
      return ["number", node.value, node.raw];
    case "Identifier":
      return node.name === "T" ? ["T"] : ["name", names[node.name.slice(1)]];
    case "UnaryExpression":
      return node.operator === "-" ? ["neg", tree(node.argument, names)] : tree(node.argument, names);
    case "BinaryExpression": {
      const [left, right] = [tree(node.left, names), tree(node.right, names)];
      return node.operator === "^" ? power(left, right) : [node.operator === "@" ? "dot" : node.operator, left, right];
    }
    default:
      return call(node, names);
  }
}

// Throws a Typo.
export function readFormula(typed, names) {
  return tree(jsep(spelledOut(typed, names)), names);
}

// The number in any field of the book: 3, −1/2 or 0.25. Throws a Typo.
export function readNumber(typed) {
  if (!typed.trim()) throw new Typo("A field is empty.");
  const number = evaluate(readFormula(typed, []));
  if (!Number.isFinite(number)) throw new Typo(`${typed} is not defined.`);
  return number;
}

// The same formula in Python's notation, for `exactattn prove --answer`.
export function inPython([operation, ...args]) {
  const [x, y] = args;
  const bracketed = (part) => (["*", "/", "neg", "dot"].includes(part[0]) ? `(${inPython(part)})` : inPython(part));
  const listed = (parts) => parts.map(inPython).join(", ");
  const written = {
    number: () => y.replace(/^0+(?=\d)/, ""),
    name: () => x.python,
    call: () => `${x.python}(${listed(args.slice(1))})`,
    group: () => `(${inPython(x)})`,
    neg: () => `-${inPython(x)}`,
    transpose: () => `${["name", "group", "call"].includes(x[0]) ? inPython(x) : `(${inPython(x)})`}.T`,
    power: () => `${inPython(x)}**${y}`,
    dot: () => `${bracketed(x)} @ ${bracketed(y)}`,
    max: () => `maximum(${listed(args)})`,
    min: () => `minimum(${listed(args)})`,
  };
  if (operation in written) return written[operation]();
  return "+-*/".includes(operation) ? `${inPython(x)} ${operation} ${inPython(y)}` : `${operation}(${listed(args)})`;
}

// The number of names, numbers and operations, as prover/writing.py counts them.
export function size([operation, ...args]) {
  const inner = args.filter(Array.isArray).reduce((sum, part) => sum + size(part), 0);
  if (operation === "power") return Math.abs(args[1]) * (inner + 1) - 1;
  return inner + (["group", "transpose"].includes(operation) ? 0 : 1);
}
