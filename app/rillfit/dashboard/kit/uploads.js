// What the service said of the last file. The model does not keep it, so the page does.

let last = null;

export function rememberUpload(name, n, warnings) {
  last = { name, n, warnings };
}

// More samples, a refit or a rebuild may have dealt with them.
export function uploadWarnings(model) {
  const current = last?.name === model.name && model.n <= last.n && !model.can_roll_back;
  return current ? last.warnings : [];
}
