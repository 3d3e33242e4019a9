// The browser's storage, which throws where a user has turned it off.

/** @typedef {"localStorage" | "sessionStorage"} Area */

/**
 * @param {Area} area
 * @param {string} key
 */
export function kept(area, key) {
  try {
    return window[area].getItem(key);
  } catch {
    return null;
  }
}

/**
 * False if it could not be kept.
 * @param {Area} area
 * @param {string} key
 * @param {string | null} value Null removes it.
 */
export function keep(area, key, value) {
  try {
    if (value === null) {
      window[area].removeItem(key);
    } else {
      window[area].setItem(key, value);
    }
    return true;
  } catch {
    return false;
  }
}
