// The value of a tree at a point, in floating point. A vector or a matrix is a list of rows.
import { Typo } from "./tokens.js";

const TOLERANCE = 1e-9;

const isMatrix = Array.isArray;
const isVector = (x) => isMatrix(x) && x[0].length === 1;
const each = (x, f) => (isMatrix(x) ? x.map((row, i) => row.map((entry, j) => f(entry, i, j))) : f(x));
const sum = (numbers) => numbers.reduce((total, x) => total + x, 0);
const transposed = (x) => x[0].map((_, j) => x.map((row) => row[j]));

export const entriesOf = (x) => [x].flat(2);
export const shapeOf = (x) => (isMatrix(x) ? `${x.length}×${x[0].length}` : "");

export function kindOf(x) {
  if (!isMatrix(x)) return "a number";
  return isVector(x) ? "a vector" : x.length === 1 ? "a row" : "a matrix";
}

export function isClose(x, y) {
  const [one, other] = [entriesOf(x), entriesOf(y)];
  return one.every((entry, k) => Math.abs(entry - other[k]) <= TOLERANCE * (1 + Math.abs(other[k])));
}

function added(x, y, sign) {
  if (shapeOf(x) !== shapeOf(y)) throw new Typo(`That adds ${kindOf(x)} and ${kindOf(y)} which do not match.`);
  return isMatrix(x) ? each(x, (entry, i, j) => entry + sign * y[i][j]) : x + sign * y;
}

// Two vectors give their dot product, however it was written.
function product(x, y) {
  if (!isMatrix(x)) return each(y, (entry) => x * entry);
  if (!isMatrix(y)) return product(y, x);
  if (isVector(x) && shapeOf(x) === shapeOf(y)) return sum(x.map(([entry], i) => entry * y[i][0]));
  if (x[0].length !== y.length) {
    const mend = isVector(x) ? "A vector on the left needs its transpose, as in a^T W." : "Check the order.";
    throw new Typo(`That multiplies ${kindOf(x)} by ${kindOf(y)} which does not fit it. ${mend}`);
  }
  const rows = x.map((row) => transposed(y).map((column) => sum(row.map((entry, k) => entry * column[k]))));
  return shapeOf(rows) === "1×1" ? rows[0][0] : rows;
}

const minor = (x, i, j) => x.filter((_, k) => k !== i).map((row) => row.filter((_, k) => k !== j));
const cofactor = (x, i, j) => (-1) ** (i + j) * determinant(minor(x, i, j));
const determinant = (x) => (x.length ? sum(x[0].map((entry, j) => entry * cofactor(x, 0, j))) : 1);

function square(x) {
  if (!isMatrix(x) || x.length !== x[0].length) throw new Typo(`That needs a square matrix, not ${kindOf(x)}.`);
  return x;
}

function number(x, what) {
  if (isMatrix(x)) throw new Typo(`${what} must be a number, not ${kindOf(x)}. Brackets may be missing.`);
  return x;
}

const onNumbers = (name) => (...args) => Math[name](...args.map((x) => number(x, `The argument of ${name}`)));

const OPERATIONS = {
  ...Object.fromEntries(["exp", "log", "sqrt", "cos", "sin", "sign", "max", "min"].map((f) => [f, onNumbers(f)])),
  "+": (x, y) => added(x, y, 1),
  "-": (x, y) => added(x, y, -1),
  "*": product,
  "/": (x, y) => each(x, (entry) => entry / (number(y, "A divisor") || NaN)),
  dot: product,
  group: (x) => x,
  neg: (x) => product(-1, x),
  abs: (x) => each(x, (entry) => Math.abs(entry)),
  transpose: (x) => (isMatrix(x) ? transposed(x) : x),
  det: (x) => determinant(square(x)),
  inverse: (x) => each(square(x), (_, i, j) => cofactor(x, j, i) / determinant(x)),
  softmax: (x) => each(x, (score) => 1 / sum(entriesOf(x).map((other) => Math.exp(other - score)))),
  "=": isClose,
  "≠": (x, y) => !isClose(x, y),
  "≤": (x, y) => x <= y || isClose(x, y),
  "≥": (x, y) => x >= y || isClose(x, y),
  "<": (x, y) => x < y,
  ">": (x, y) => x > y,
  and: (...claims) => claims.every(Boolean),
  or: (...claims) => claims.some(Boolean),
  not: (claim) => !claim,
  "⇒": (premise, claim) => !premise || claim,
  "⇔": (left, right) => left === right,
};

// `point` is a Map from the names of symbols. Throws a Typo if shapes do not fit.
export function evaluate([operation, ...args], point) {
  const values = (trees) => trees.map((tree) => evaluate(tree, point));
  switch (operation) {
    case "number":
      return args[0];
    case "symbol":
      return point.get(args[0]);
    case "name":
      return evaluate(args[0].tree, point);
    case "call": {
      const [{ parameters, tree }, ...given] = args;
      return evaluate(tree, new Map([...point, ...values(given).map((x, k) => [parameters[k], x])]));
    }
    case "matrix":
      return args.map(values);
    case "power": {
      const base = evaluate(args[0], point);
      return isMatrix(base) && args[1] === -1 ? OPERATIONS.inverse(base) : number(base, "A power's base") ** args[1];
    }
    default:
      return OPERATIONS[operation](...values(args));
  }
}

export function shown(x) {
  if (!isMatrix(x)) return String(Number(x.toPrecision(6))).replace("-", "−");
  const rows = x.map((row) => row.map(shown).join("\u00a0\u00a0"));
  return isVector(x) ? `(${rows.join(",\u00a0")})` : `[${rows.join("; ")}]`;
}
