// What the reader has done on this page, kept until the tab closes, so that Back loses nothing.

const key = (name) => `${location.pathname}#${name}`;

// A browser may refuse storage. The page then starts afresh each time.
export function recall(name) {
  try {
    return JSON.parse(sessionStorage.getItem(key(name)));
  } catch {
    return null;
  }
}

export function remember(name, state) {
  try {
    sessionStorage.setItem(key(name), JSON.stringify(state));
  } catch {
    // as above
  }
}
