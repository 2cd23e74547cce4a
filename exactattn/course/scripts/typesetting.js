// A typed formula as MathML, built from elements so that no text becomes markup.

function element(tag, ...children) {
  const made = document.createElementNS("http://www.w3.org/1998/Math/MathML", tag);
  made.append(...children);
  return made;
}

const row = (...children) => element("mrow", ...children);
const sign = (text) => element("mo", text);
const bracketed = (left, inner, right) => row(sign(left), ...inner, sign(right));

function drawn([operation, ...args], drawName) {
  const part = (tree) => drawn(tree, drawName);
  const bare = (tree) => part(tree[0] === "group" ? tree[1] : tree); // a bar or a root does the grouping
  const listed = (trees) => bracketed("(", trees.flatMap((tree) => [sign(","), part(tree)]).slice(1), ")");
  const [x, y] = args;
  switch (operation) {
    case "number":
      return element("mn", y);
    case "name":
      return drawName(x);
    case "call":
      return row(drawName(x), listed(args.slice(1)));
    case "group":
      return listed(args);
    case "abs":
      return bracketed("|", [part(x)], "|");
    case "sqrt":
      return element("msqrt", bare(x));
    case "neg":
      return row(sign("−"), part(x));
    case "/":
      return element("mfrac", bare(x), bare(y));
    case "power":
    case "transpose":
      return element("msup", part(x), element("mn", String(y ?? "T").replace("-", "−")));
    case "*": {
      const right = part(y);
      return row(part(x), ...(/^[\d.−]/.test(right.textContent) ? [sign("×")] : []), right);
    }
    case "+":
    case "-":
    case "dot":
      return row(part(x), sign({ "+": "+", "-": "−", dot: "·" }[operation]), part(y));
    default:
      return row(element("mi", operation), listed(args));
  }
}

// `drawName` gives the MathML of one of the exercise's names.
export function typeset(tree, drawName) {
  const math = element("math", drawn(tree, drawName));
  math.setAttribute("displaystyle", "true");
  return math;
}
