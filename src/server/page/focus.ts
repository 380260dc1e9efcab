/**
 * When the element that has the focus is removed, a browser starts the keyboard again from the top
 * of the page. This moves the focus to the nearest part around it that is still shown.
 */
export function keepFocus(): void {
  let path: HTMLElement[] = [];
  document.addEventListener('focusin', (event) => {
    path = event.composedPath().filter((each) => each instanceof HTMLElement);
  });
  const restore = (): void => {
    const [last, ...around] = path;
    if (!last || last.isConnected || document.activeElement !== document.body) return;
    const heading = document.querySelector('h1');
    const parts = around.filter((each) => each.isConnected && each.closest('main'));
    for (const part of heading ? [...parts, heading] : parts) {
      if (!part.hasAttribute('tabindex')) part.tabIndex = -1;
      part.focus({ preventScroll: true });
      if (document.activeElement === part) return;
    }
  };
  new MutationObserver(restore).observe(document.body, { childList: true, subtree: true });
}
