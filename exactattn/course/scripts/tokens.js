// From a formula in ordinary notation to one with every sign written out, which jsep can parse.

// A fault in what was typed. Its message is for the student.
export class Typo extends Error {}

// What the attempt returns, or the Typo that it throws.
export function orTypo(attempt) {
  try {
    return attempt();
  } catch (error) {
    if (error instanceof Typo) return error;
    throw error;
  }
}

const LONGEST = 300;
const BUILT_IN = ["abs", "cos", "det", "dot", "exp", "log", "max", "min", "sign", "sin", "sqrt"];
const ALIASES = { ln: "log", "√": "sqrt", maximum: "max", minimum: "min" };
const SPELLINGS = { ...Object.fromEntries(BUILT_IN.map((name) => [name, name])), ...ALIASES };
const OPERATORS = { "+": "+", "-": "-", "*": "*", "×": "*", "@": "*", "/": "/", "÷": "/", "·": "@", ".": "@" };
const SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹";
const MENDS = {
  "=": "Write only what replaces the ?, with no = sign.",
  "?": "Write what replaces the ?.",
  ",": "A comma only separates the arguments of a function. Write a decimal with a point, as in 0.5.",
};

function tidied(text) {
  const raised = (digits) => `^${[...digits].map((c) => (c === "⁻" ? "-" : SUPERSCRIPTS.indexOf(c))).join("")} `;
  return text
    .replace(/[−–]/g, "-")
    .replace(/[′’]/g, "'")
    .replace(/[⋅•∙]/g, "·")
    .replace(/_\{(\w+)\}/g, "_$1")
    .replace(/\*\*/g, "^")
    .replace(/\^\s*(?:\{\s*[T⊤]\s*\}|[T⊤])|\.T|⊤/g, "ᵀ")
    .replace(/⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+/g, raised)
    .replace(/[¼½¾⅓⅔]/g, (c) => `(${c.normalize("NFKC").replace("⁄", "/")})`);
}

// The longest spelling that starts the text, and how many characters it takes. Spaces inside it are free.
function nameAt(text, spellings) {
  const [spelling] = Object.keys(spellings)
    .filter((each) => (each.includes("(") ? text.replace(/\s/g, "") : text).startsWith(each))
    .sort((one, other) => other.length - one.length);
  if (!spelling) return [];
  return [spellings[spelling], spelling.includes("(") ? text.indexOf(")") + 1 : spelling.length];
}

function unknown(rest, names) {
  const [word] = rest.match(/^[\p{L}_][\p{L}\p{N}_]*|^./u);
  if (Object.hasOwn(MENDS, word)) return new Typo(MENDS[word]);
  const offered = names.map((name) => name.printed).join(", ");
  const mend = offered ? `Write it with ${offered} and numbers.` : "Write a number, such as 2/3.";
  return new Typo(`“${word}” means nothing here. ${word === "e" ? "For a power of e, write exp(…)." : mend}`);
}

// Each of the `names` has its `spellings`. In the result, name k is nk, and brackets are calls of `group`.
export function spelledOut(typed, names) {
  if (typed.length > LONGEST) throw new Typo(`That is over ${LONGEST} characters long. Simplify it.`);
  const spellings = { ...SPELLINGS };
  names.forEach((name, k) => name.spellings.forEach((each) => (spellings[each] = `n${k}`)));
  const isFunction = (name) => BUILT_IN.includes(name) || names[name.slice(1)].parameters;
  const open = []; // for each open bracket: "(", "call" or "|"
  let [rest, written, last] = [tidied(typed).trim(), "", "sign"];

  const write = (piece, kind, length) => {
    [written, last, rest] = [written + piece, kind, rest.slice(length).trimStart()];
  };
  const operand = (piece, kind, length) => write((last === "sign" ? "" : "*") + piece, kind, length);
  const needsOperand = () => {
    if (last === "sign") throw new Typo(`Something is missing before “${rest[0]}”.`);
  };

  while (rest) {
    const [number] = rest.match(/^(?:\d+(?:\.\d+)?|\.\d+)/) ?? [];
    const [name, length] = nameAt(rest, spellings);
    const sign = rest[0];
    if (number) {
      if (last === "number") throw new Typo("Two numbers stand side by side. Put a sign between them.");
      if (last === "name" && /\d/.test(sign)) throw new Typo(`Write a power with ^, and a factor ${number} in front.`);
      operand(number, "number", number.length);
    } else if (name && isFunction(name)) {
      const [bracket] = rest.slice(length).match(/^\s*[([{]/) ?? [];
      if (!bracket) throw new Typo(`${rest.slice(0, length)} needs its argument in brackets.`);
      open.push("call");
      operand(`${name}(`, "sign", length + bracket.length);
    } else if (name) {
      operand(name, "name", length);
    } else if ("([{".includes(sign) || (sign === "|" && (last === "sign" || open.at(-1) !== "|"))) {
      open.push(sign === "|" ? "|" : "(");
      operand(sign === "|" ? "abs(" : "group(", "sign", 1);
    } else if (")]}|".includes(sign)) {
      needsOperand();
      if (!open.length || (open.pop() === "|") !== (sign === "|")) throw new Typo(`“${sign}” closes nothing.`);
      write(")", "bracket", 1);
    } else if (sign === "ᵀ" || sign === "'") {
      needsOperand();
      write("^T ", "bracket", 1);
    } else if (sign in OPERATORS || sign === "^" || (sign === "," && open.at(-1) === "call")) {
      if (!"+-".includes(sign)) needsOperand();
      write(` ${OPERATORS[sign] ?? sign} `, "sign", 1);
    } else {
      throw unknown(rest, names);
    }
  }
  if (!written) throw new Typo("Type a formula first.");
  if (last === "sign") throw new Typo("Something is missing at the end.");
  if (open.length) throw new Typo(open.at(-1) === "|" ? "A bar | is not closed." : "A bracket is not closed.");
  return written;
}
