import { computed, effect, signal } from '@preact/signals';

const system = matchMedia('(prefers-color-scheme: dark)');
const systemIsDark = signal(system.matches);
const chosen = signal(localStorage.getItem('theme'));

export const theme = computed(() => chosen.value ?? (systemIsDark.value ? 'dark' : 'light'));

system.addEventListener('change', () => {
  systemIsDark.value = system.matches;
});
effect(() => {
  document.documentElement.dataset.theme = theme.value;
});

export function switchTheme(): void {
  chosen.value = theme.value === 'dark' ? 'light' : 'dark';
  localStorage.setItem('theme', chosen.value);
}

/** For a canvas, which cannot use the style sheet's variables by itself. */
export const colour = (name: string): string =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
