// Making elements. Strings only ever become text, so no name or label can act as markup.

/** An element. `onclick` and its like are listeners; what is null or false is left out. */
export function h(tag, attributes = {}, ...children) {
  return dress(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replace an element's children, and return it. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isShown));
  return element;
}

let ids = 0;
export const newId = () => `control-${++ids}`;

export function go(address) {
  location.hash = address;
}

function dress(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isShown(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

const isShown = (value) => value !== null && value !== undefined && value !== false;
