export const focus = (id: 'list' | 'detail' | 'search' | 'message'): void => document.getElementById(id)?.focus();

/** For when what had the focus is about to leave the page, so that the keys go on working. */
export function rescueFocus(): void {
  queueMicrotask(() => {
    if (document.activeElement === document.body) focus('list');
  });
}
