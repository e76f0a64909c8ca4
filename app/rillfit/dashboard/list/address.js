// What the list shows is kept in the page's address, so that it can be reloaded and shared.

const DEFAULTS = { search: "", status: "", sort: "name", offset: "0" };

let latest = "#/";

// Coming back from a model finds the list as it was left.
export const listLink = () => latest;

export function readView() {
  latest = location.hash || "#/";
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(
    Object.entries(DEFAULTS).map(([key, usual]) => [key, given.get(key) ?? usual]),
  );
}

export function writeView(view) {
  const unusual = Object.entries(view).filter(([key, value]) => `${value}` !== DEFAULTS[key]);
  latest = `#${new URLSearchParams(unusual).toString() || "/"}`;
  history.replaceState(null, "", latest);
}
