// Building elements. Strings always become text nodes: no markup is ever parsed.

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

// h("button.primary", { onclick }, "Save"). Keys with a hyphen, and `list`, are attributes.
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (key.includes("-") || key === "list") element.setAttribute(key, value);
    else element[key] = value;
  }
  element.append(...present(children));
  return element;
}

// Replaces only the children that differ, so that a selection in the others survives.
export function fill(element, ...children) {
  const nodes = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  while (element.childNodes.length > nodes.length) element.lastChild.remove();
  nodes.forEach((node, index) => {
    const old = element.childNodes[index];
    if (!old) element.append(node);
    else if (!old.isEqualNode(node)) old.replaceWith(node);
  });
}

// A long name then wraps between its parts, rather than within a word.
export const breakable = (name) =>
  name.split(/(?<=[=*_./])|(?<=[a-z])(?=[A-Z])/).flatMap((part) => [part, h("wbr")]);

// Keeps one child for each key, so that the one with the focus stays while others come and go.
export function keyedChildren(parent, create) {
  let children = new Map();
  return (keys) => {
    const next = new Map(keys.map((key) => [key, children.get(key) ?? create(key)]));
    for (const [key, child] of children) if (!next.has(key)) child.remove();
    [...next.values()].forEach((child, index) => {
      if (parent.children[index] !== child)
        parent.insertBefore(child, parent.children[index] ?? null);
    });
    return (children = next);
  };
}
